"""The inference workloads: their peers, and the least time that the machine allows each."""

import argparse
import csv
import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import measure
from comparison import Comparison
from groups import Row

LLAMA_CPP = ("llama.cpp", "llama.cpp-flash")
SMALL_FORMATS = ("bf16", "int8", "int4")
BYTES = {"fp32": 4, "bf16": 2, "int8": 34 / 32, "int4": 18 / 32}
SENTENCES = 128


@dataclass(frozen=True)
class Decoder:
    """Sizes in elements. A token leaves `cached` in the cache, and has queries of `attended` in all."""

    layers: float
    head: float
    cached: int
    attended: int

    def limit_ms(self, precision: str, rows: int, tokens: float, context: float, rates: dict[str, float]) -> float:
        """Of one pass over `tokens` new tokens in each row, which see `context` on average: arithmetic or reading."""
        peak = {"fp32": rates["fp32_gflops"], "bf16": rates["bf16_gflops"]}.get(precision, 2 * rates["bf16_gflops"])
        products = 2 * rows * (tokens * self.layers + self.head) / peak
        attention = 4 * rows * tokens * context * self.attended / rates["fp32_gflops"]
        weights = self.layers * BYTES[precision] + self.head * max(BYTES[precision], BYTES["int8"])
        cache = rows * context * self.cached * (4 if precision == "fp32" else 2)
        return max(products + attention, (weights + cache) / rates["read_gbs"]) / 1e6


SMOLLM2 = Decoder(30 * 576 * (2 * 576 + 2 * 192 + 3 * 1536), 49_152 * 576, 30 * 2 * 192, 30 * 576)
GPT2 = Decoder(12 * 12 * 768**2, 50_257 * 768, 12 * 2 * 768, 12 * 768)
T5 = Decoder(6 * 14 * 512**2, 32_128 * 512, 6 * 2 * 512, 6 * 512)
T5_SOURCE = Decoder(6 * 14 * 512**2, 0, 0, 6 * 512)
MINILM = Decoder(6 * 12 * 384**2, 0, 0, 6 * 384)


def limit_ms(case: str, rates: dict[str, float], sentence_tokens: float) -> float:
    workload, precision = case.split("/")
    if workload == "smollm2-prompt":
        return SMOLLM2.limit_ms(precision, 1, 512, 256, rates)
    if workload == "smollm2-decode":
        return 128 * SMOLLM2.limit_ms(precision, 1, 1, 576, rates)
    if workload == "t5-beams":
        return T5_SOURCE.limit_ms(precision, 1, 32, 32, rates) + 32 * T5.limit_ms(precision, 4, 1, 48, rates)
    rows = int(workload.rsplit("-", 1)[1])
    if workload.startswith("gpt2"):
        return GPT2.limit_ms(precision, rows, 16, 8, rates) + 63 * GPT2.limit_ms(precision, rows, 1, 48, rates)
    return SENTENCES / rows * MINILM.limit_ms(precision, rows, sentence_tokens, sentence_tokens, rates)


CASES = {
    **{f"smollm2-{phase}/{kind}": LLAMA_CPP for phase in ("prompt", "decode") for kind in SMALL_FORMATS},
    **{f"gpt2-batch-{rows}/fp32": (*LLAMA_CPP, "ctranslate2", "transformers") for rows in (1, 16)},
    **{f"minilm-batch-{rows}/fp32": ("onnxruntime", "transformers") for rows in (1, 32)},
    "t5-beams/fp32": ("ctranslate2", "transformers"),
}


def data_flags(options: argparse.Namespace, folder: str) -> tuple[object, ...]:
    data = measure.data_folder(options.data)
    sentences = Path(folder, "sentences.txt")
    with (data / "stsb/test.csv").open(newline="") as file:
        sentences.write_text("".join(row[0] + "\n" for row in islice(csv.reader(file), 0, 10 * SENTENCES, 10)))
    return "--text", data / "wikitext-2-raw/test.txt", "--sentences", sentences


def inference(options: argparse.Namespace) -> Iterator[Comparison]:
    measure.require_packages("llama_cpp", "ctranslate2", "onnxruntime", "transformers")
    measure.build("inference", "roofline")
    measure.level_the_field(options.threads)
    with tempfile.TemporaryDirectory() as folder:
        flags = data_flags(options, folder)
        tokens = (
            measure.heed_counter("inference", "minilm-batch-32/fp32", "tokens", options.threads, *flags) / SENTENCES
        )
        for case, peers in CASES.items():
            workload, precision = case.split("/")
            if options.workload is not None and workload not in options.workload:
                continue
            peer_flags = (case, "--seconds", options.seconds, *flags)
            contestants: dict[str, measure.Contestant] = {
                "heed": partial(measure.measure_heed, "inference", case, options.threads, options.seconds, *flags),
                **{peer: partial(measure.measure_peer, "peers.inference", peer, *peer_flags) for peer in peers},
            }
            rates = measure.machine_rates(options.threads)  # On a shared host, bandwidth changes within minutes.
            print(f"machine: {json.dumps(rates)}", file=sys.stderr)
            results = measure.race(case, contestants, options.rounds)
            yield Comparison(workload, precision, results.pop("heed"), results, limit_ms(case, rates, tokens), True)


def perplexity(options: argparse.Namespace) -> Iterator[Row]:
    """SmolLM2's on the same tokens, with weights of the same size."""
    measure.require_packages("llama_cpp")
    measure.build("inference")
    with tempfile.TemporaryDirectory() as folder:
        flags = data_flags(options, folder)
        for precision in SMALL_FORMATS:
            case = f"smollm2-perplexity/{precision}"
            ours = measure.heed_counter("inference", case, "perplexity", options.threads, *flags)
            output, _ = measure.run(sys.executable, "-m", "peers.inference", "llama.cpp", case, *flags)
            theirs = json.loads(output.splitlines()[-1])["perplexity"]
            yield Row({"workload": case, "heed": ours, "llama.cpp": theirs, "ratio": ours / theirs})
