"""The command line and the stopwatch that the peers share."""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from itertools import pairwise
from typing import NoReturn

from peers.workloads import PRECISIONS, WORKLOADS

WARM_UP_STEPS = 2  # The first one compiles and the second fills the allocator's caches.
LEAST_TIMED_STEPS = 3


def peer_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--precision", choices=PRECISIONS, default="fp32")
    parser.add_argument("--seconds", type=float, default=2, help="how long to keep timing steps")
    return parser


def print_time_and_exit(step: Callable[[], None], seconds: float) -> NoReturn:
    """Prints the median time of a warm step as a JSON object."""
    for _ in range(WARM_UP_STEPS):
        step()
    ticks = [time.perf_counter()]
    while len(ticks) <= LEAST_TIMED_STEPS or ticks[-1] - ticks[0] < seconds:
        step()
        ticks.append(time.perf_counter())
    median = statistics.median(end - start for start, end in pairwise(ticks))
    print(json.dumps({"ms": 1e3 * median}), flush=True)
    os._exit(0)  # An orderly exit pages in 100 MB of PyTorch's libraries, which would count as its peak memory.
