"""`python -m peers.wide SECTION INPUTS SECONDS PATTERN` prints the milliseconds of the matching cases as JSON."""

import importlib
import json
import os
import re
import sys
import time
from pathlib import Path

import torch

from peers.wide import Work


def mean_ms(work: Work, seconds: float) -> float:
    """After a warm-up, over the first series of calls that lasts long enough, as in Google Benchmark."""
    work()
    calls = 1
    while True:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        if (spent := time.perf_counter() - start) >= seconds:
            return 1e3 * spent / calls
        calls = min(10 * calls, int(1.4 * calls * seconds / spent) + 1)


if __name__ == "__main__":
    section, inputs, seconds, pattern = sys.argv[1:]
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    cases = importlib.import_module(f"peers.wide.{section}").cases(Path(inputs))
    print(json.dumps({name: mean_ms(prepare(), float(seconds)) for name, prepare in cases if re.search(pattern, name)}))
