"""The comparisons beside the training table: odd shapes, other ways to run, and compile time."""

import argparse
import json
import os
import random
import string
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import measure
from peers import workloads


@dataclass(frozen=True)
class Row:
    figures: dict[str, object]

    def record(self) -> dict[str, object]:
        return self.figures

    def cells(self) -> dict[str, str]:
        return {
            name: f"{value:.4g}" if isinstance(value, float) else str(value) for name, value in self.figures.items()
        }


def precisions(options: argparse.Namespace) -> list[str]:
    return [precision for precision in workloads.PRECISIONS if options.precision in (None, precision)]


# A GPT of two layers, as (width, heads, batch, length), and the nearest round one.
ODD_SHAPES = [
    ((100, 4, 8, 128), (128, 4, 8, 128)),
    ((200, 4, 8, 128), (192, 3, 8, 128)),
    ((312, 12, 8, 128), (320, 5, 8, 128)),
    ((256, 16, 8, 128), (256, 4, 8, 128)),
    ((240, 5, 8, 128), (256, 4, 8, 128)),
    ((256, 2, 8, 128), (256, 4, 8, 128)),
    ((256, 4, 1, 333), (256, 4, 1, 256)),
    ((256, 4, 1, 256), (256, 4, 8, 256)),
    ((256, 4, 7, 67), (256, 4, 8, 64)),
]


def time_gpt(shape: tuple[int, ...], precision: str, options: argparse.Namespace) -> measure.Measurement:
    case = f"custom/{precision}"
    return measure.measure_heed("train_step", case, options.threads, options.seconds, "--gpt", *shape)


def shapes(options: argparse.Namespace) -> Iterator[Row]:
    """How close an odd shape comes to its limit, relative to a round one."""
    measure.build("train_step", "roofline")
    measure.level_the_field(options.threads)
    rates = measure.machine_rates(options.threads)
    for precision in precisions(options):
        for pair in ODD_SHAPES:
            contestants: dict[str, measure.Contestant] = {
                str(s): partial(time_gpt, s, precision, options) for s in pair
            }
            results = measure.race(precision, contestants, options.rounds)
            odd, round_ = (
                workloads.limit_ms(
                    workloads.gpt(vocabulary=256, width=width, heads=heads, layers=2, batch=(batch, length)),
                    precision,
                    rates,
                )
                / results[str((width, heads, batch, length))].ms
                for width, heads, batch, length in pair
            )
            names = {"workload": str(pair[0]), "precision": precision, "round_shape": str(pair[1])}
            yield Row({**names, "of_limit": odd, "round_of_limit": round_, "ratio": odd / round_})


def scaling(options: argparse.Namespace) -> Iterator[Row]:
    """gpt-small on one thread, beside a second trainer and built for AVX2; and gpt-long's memory by length."""
    measure.build("train_step", "roofline")
    measure.build("train_step", "roofline", preset="avx2")
    measure.level_the_field(options.threads)
    avx2 = "../../avx2/bench/"

    def step(
        program: str = "train_step", threads: int = options.threads, precision: str = "fp32"
    ) -> measure.Measurement:
        return measure.measure_heed(program, f"gpt-small/{precision}", threads, options.seconds)

    def two_at_once() -> measure.Measurement:
        with ThreadPoolExecutor() as pool:
            return max(pool.map(step, ["train_step"] * 2), key=lambda result: result.ms)

    contestants: dict[str, measure.Contestant] = {
        "alone": step,
        "one thread": partial(step, threads=1),
        "shared": two_at_once,
        "avx2": partial(step, avx2 + "train_step"),
        "avx2 bf16": partial(step, avx2 + "train_step", precision="bf16"),
    }
    ms = {name: result.ms for name, result in measure.race("gpt-small", contestants, options.rounds).items()}
    peak = measure.machine_rates(options.threads, avx2 + "roofline")["fp32_gflops"]
    once = argparse.Namespace(threads=options.threads, seconds=0.01)
    short, long = (time_gpt((256, 4, 1, length), "fp32", once).mb for length in (4096, 16384))
    ratios = {
        f"speed of {options.threads} threads over one": ms["one thread"] / ms["alone"],
        "time beside a second trainer over time alone": ms["shared"] / ms["alone"],
        "AVX2 build's share of the AVX2 peak": 1e3
        * workloads.useful_gflop(workloads.WORKLOADS["gpt-small"])
        / ms["avx2"]
        / peak,
        "AVX2 build's time in bf16 over fp32": ms["avx2 bf16"] / ms["avx2"],
        "memory at 16,384 tokens over 4,096": long / short,
    }
    for name, ratio in ratios.items():
        yield Row({"workload": name, "ratio": ratio})


def ranks(options: argparse.Namespace) -> Iterator[Row]:
    """Tokens a second of `language_model --preset gpt-small` on one MPI rank and on two, each of one thread."""
    measure.build("language_model")

    def rate(count: int, batch_size: int) -> float:
        with tempfile.TemporaryDirectory() as folder:
            text, valid, run = (Path(folder, name) for name in ("text.txt", "valid.txt", "run"))
            text.write_text("".join(random.Random(0).choices(string.ascii_letters, k=100_000)))
            valid.write_text("A short text to validate on")
            measure.run(
                *("mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n", count),
                *(measure.EXAMPLES / "language_model", "--preset", "gpt-small", "--threads", 1),
                *("--data", text, "--valid", valid, "--out", run, "--steps", 9, "--max-new-tokens", 0),
                *("--batch-size", batch_size),
            )
            return float(json.loads((run / "metrics.jsonl").read_text().splitlines()[-1])["tokens_per_second"])

    cases = {"one rank": (1, 8), "two, the same batch": (2, 8), "two, twice the batch": (2, 16)}
    rates = {name: max(rate(*case) for _ in range(options.rounds)) for name, case in cases.items()}
    for name, (count, _) in cases.items():
        yield Row({"workload": name, "tokens/s": rates[name], "efficiency": rates[name] / rates["one rank"] / count})


LIBTORCH_TWIN = """
#include <torch/torch.h>
int main() {
  torch::nn::Transformer model(torch::nn::TransformerOptions(32, 4));
  torch::optim::AdamW optimizer(model->parameters());
  const auto x = torch::randn({5, 2, 32});
  torch::mse_loss(model(x, x), x).backward();
  optimizer.step();
}
"""


def build(options: argparse.Namespace) -> Iterator[Row]:
    """The seconds of `g++ -O2 -c` for the smallest trainer, and the size of its stripped program."""
    measure.require_packages("torch")
    torch = find_spec("torch")
    assert torch and torch.origin
    headers = Path(torch.origin).parent / "include"
    eigen = subprocess.check_output(["pkg-config", "--cflags", "eigen3"], text=True).split()
    heed = [measure.BENCH / "smallest_trainer.cpp", f"-I{measure.BENCH.parent / 'include'}", *eigen]
    compiler = (os.environ.get("CXX", "g++"), "-std=c++20", "-O2", "-march=native")
    with tempfile.TemporaryDirectory() as folder:
        twin, result, program = (Path(folder) / name for name in ("twin.cpp", "result.o", "program"))
        twin.write_text(LIBTORCH_TWIN)

        def compile_once(*arguments: object) -> measure.Measurement:
            start = time.perf_counter()
            _, mb = measure.run(*compiler, "-c", *arguments, "-o", result)
            return measure.Measurement(1e3 * (time.perf_counter() - start), mb)

        contestants: dict[str, measure.Contestant] = {
            "LibTorch": partial(compile_once, twin, f"-I{headers}", f"-I{headers / 'torch/csrc/api/include'}"),
            "heed::compiled": partial(compile_once, *heed, "-DHEED_COMPILED"),
            "heed::heed": partial(compile_once, *heed),
        }
        results = measure.race("compile", contestants, options.rounds)
        measure.run(*compiler, "-s", "-pthread", result, "-o", program)
        sizes = {"heed::heed": program.stat().st_size / 2**20}
    for name, each in results.items():
        figures = {"seconds": each.ms / 1e3, "of_libtorch": each.ms / results["LibTorch"].ms}
        yield Row({"workload": name, **figures, "stripped_mb": sizes.get(name, "")})
