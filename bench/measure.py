"""Builds the benchmark programs, and runs contestants in processes of their own for their time and peak memory.

A child's peak memory starts at its parent's, so nothing here or in its importers may load a framework.
"""

import contextlib
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import IO, cast

BENCH = Path(__file__).resolve().parent
PROGRAMS = BENCH.parent / "build/release/bench"
EXAMPLES = PROGRAMS.parent / "examples"
CASE_SUFFIX = "/real_time"
REPETITIONS = 5
TOLERATED_FOREIGN_LOAD = 0.2  # In cores.


class BenchmarkError(Exception):
    """A comparison cannot go on; the message says why."""


@dataclass(frozen=True)
class Measurement:
    ms: float
    mb: float


Contestant = Callable[[], Measurement]


def require_packages(*names: str) -> None:
    if missing := [name for name in names if find_spec(name) is None]:
        raise BenchmarkError(
            f"the peers need {', '.join(missing)}. Install them and run this again in the same shell:\n"
            f"  python3 -m venv .venv && . .venv/bin/activate && pip install -r {BENCH / 'requirements.txt'}"
        )


def data_folder(path: Path | None) -> Path:
    if path is None:
        raise BenchmarkError("this group needs --data; docs/performance.md lists its files")
    return path.resolve()


def build(*targets: str, preset: str = "release") -> None:
    for arguments in (["--preset", preset], ["--build", "--preset", preset, "--target", *targets]):
        if subprocess.run(["cmake", *arguments], cwd=BENCH.parent, stdout=sys.stderr).returncode != 0:
            raise BenchmarkError(f"`cmake {shlex.join(arguments)}` failed")


def level_the_field(threads: int) -> None:
    """Gives every later process the same cores, and drops settings that would hold a peer to slower kernels."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)


def busy_seconds() -> float:
    """The time that all programs together have spent on our cores since boot."""
    cores = {f"cpu{core}" for core in os.sched_getaffinity(0)}
    rows = map(str.split, Path("/proc/stat").read_text().splitlines())
    user_nice_system = (int(ticks) for name, *times in rows if name in cores for ticks in times[:3])
    return sum(user_nice_system) / os.sysconf("SC_CLK_TCK")


def run(*arguments: object, stdin: str = "") -> tuple[str, float]:
    """A command's output and its peak memory in MB. Its stderr is shown only if it fails."""
    command = [str(argument) for argument in arguments]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, busy_before = time.monotonic(), busy_seconds()
        process = subprocess.Popen(command, cwd=BENCH, stdin=subprocess.PIPE, stdout=output, stderr=errors)
        with contextlib.suppress(BrokenPipeError), cast(IO[bytes], process.stdin) as pipe:
            pipe.write(stdin.encode())
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            errors.seek(0)
            raise BenchmarkError(f"`{shlex.join(command)}` ended with status {process.returncode}:\n{errors.read()}")
        # PyTorch's threads spin while they wait, so one busy neighbour can slow it tenfold and flatter heed.
        foreign_seconds = busy_seconds() - busy_before - usage.ru_utime - usage.ru_stime
        if foreign_seconds > TOLERATED_FOREIGN_LOAD * max(time.monotonic() - start, 1):
            print(f"warning: other programs shared the cores with `{shlex.join(command)}`", file=sys.stderr)
        output.seek(0)
        return output.read(), usage.ru_maxrss / 1024


def machine_rates(threads: int, program: str = "roofline") -> dict[str, float]:
    """The best of each rate, since noise can only lower one, and that would flatter the share of the limit."""
    trials = [json.loads(run(PROGRAMS / program, "--threads", threads)[0]) for _ in range(REPETITIONS)]
    return {name: max(trial[name] for trial in trials) for name in trials[0]}


def heed_cases(program: str) -> set[str]:
    """The `WORKLOAD/PRECISION` names that one of heed's benchmark programs has."""
    listing, _ = run(PROGRAMS / program, "--benchmark_list_tests")
    return {name.removesuffix(CASE_SUFFIX) for name in listing.split()}


def run_case(program: str, case: str, threads: int, *flags: object) -> tuple[list[dict[str, float]], float]:
    """What each repetition of one of heed's cases reports, and the peak memory."""
    only = (f"--benchmark_filter=^{case}/(real|manual)_time$", "--benchmark_format=json")
    output, mb = run(PROGRAMS / program, "--threads", threads, *flags, *only)
    repetitions = [entry for entry in json.loads(output)["benchmarks"] if entry["run_type"] == "iteration"]
    for repetition in repetitions:
        if repetition.get("error_occurred"):
            raise BenchmarkError(f"{program} failed on {case}: {repetition['error_message']}")
    return repetitions, mb


def measure_heed(program: str, case: str, threads: int, seconds: float, *flags: object) -> Measurement:
    timing = (f"--benchmark_repetitions={REPETITIONS}", f"--benchmark_min_time={seconds / REPETITIONS}")
    repetitions, mb = run_case(program, case, threads, *flags, *timing)
    return Measurement(statistics.median(repetition["real_time"] for repetition in repetitions), mb)


def heed_counter(program: str, case: str, counter: str, threads: int, *flags: object) -> float:
    return run_case(program, case, threads, *flags, "--benchmark_min_time=0.001")[0][0][counter]


def measure_peer(module: str, *arguments: object) -> Measurement:
    output, mb = run(sys.executable, "-m", module, *arguments)
    return Measurement(json.loads(output.splitlines()[-1])["ms"], mb)


def race(title: str, contestants: dict[str, Contestant], rounds: int) -> dict[str, Measurement]:
    """Each contestant's least time and memory. They take turns, so that a slow spell of the machine hits them all."""
    results: dict[str, list[Measurement]] = {name: [] for name in contestants}
    for turn in range(1, rounds + 1):
        for name, measure in contestants.items():
            result = measure()
            results[name].append(result)
            print(f"{title} [{turn}/{rounds}]: {name} {result.ms:.1f} ms, {result.mb:.0f} MB", file=sys.stderr)
    return {
        name: Measurement(min(result.ms for result in series), min(result.mb for result in series))
        for name, series in results.items()
    }
