#!/usr/bin/env python3
"""Times heed and its peers in turn on the same cores, and checks the speed rule.

The rule: heed is twice as fast as the fastest peer, or reaches 80% of the machine's limit where that is slower.
"""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import groups
import inference_group
import measure
import pretrained_group
import tuning_group
import wide_group
from comparison import Comparison
from measure import BenchmarkError, Contestant
from peers import workloads

TRAINING_PEERS = {
    "torch-eager": ["peers.torch_step"],
    "torch-compile": ["peers.torch_step", "--compile"],
    "jax": ["peers.jax_step"],
}


def chosen_cases(program: str, names: list[str], options: argparse.Namespace) -> list[tuple[str, str]]:
    """The workloads and precisions that the options ask for and heed's program has."""
    available = measure.heed_cases(program)
    cases = [
        (name, precision)
        for precision in workloads.PRECISIONS
        for name in names
        if f"{name}/{precision}" in available
        and options.precision in (None, precision)
        and (options.workload is None or name in options.workload)
    ]
    if not cases or set(options.workload or ()) - {name for name, _ in cases}:
        raise BenchmarkError(f"{program} lacks a case that was asked for; it has {', '.join(sorted(available))}")
    return cases


def compare_training(options: argparse.Namespace) -> Iterator[Comparison]:
    measure.require_packages("torch", "jax", "optax")
    measure.build("train_step", "roofline")
    measure.level_the_field(options.threads)
    cases = chosen_cases("train_step", list(workloads.WORKLOADS), options)
    rates = measure.machine_rates(options.threads)
    print(f"machine: {json.dumps(rates)}", file=sys.stderr)

    for name, precision in cases:
        case = f"{name}/{precision}"
        job = (name, "--precision", precision, "--seconds", options.seconds)
        contestants: dict[str, Contestant] = {
            "heed": partial(measure.measure_heed, "train_step", case, options.threads, options.seconds),
            **{peer: partial(measure.measure_peer, *command, *job) for peer, command in TRAINING_PEERS.items()},
        }
        results = measure.race(case, contestants, options.rounds)
        limit_ms = workloads.limit_ms(workloads.WORKLOADS[name], precision, rates)
        yield Comparison(name, precision, results.pop("heed"), results, limit_ms, name not in workloads.VARIANTS)


GROUPS: dict[str, Callable[[argparse.Namespace], Iterator[Comparison | groups.Row]]] = {
    "training": compare_training,
    "inference": inference_group.inference,
    "perplexity": inference_group.perplexity,
    "pretrained": pretrained_group.pretrained,
    "finetune": tuning_group.finetune,
    "align": tuning_group.align,
    "preferences": tuning_group.preferences,
    "wide": wide_group.wide,
    "shapes": groups.shapes,
    "scaling": groups.scaling,
    "ranks": groups.ranks,
    "build": groups.build,
}


def print_table(comparisons: list[Comparison | groups.Row]) -> None:
    """Prints Markdown that also lines up in a terminal: names on the left, figures on the right."""
    rows = [comparison.cells() for comparison in comparisons]
    columns = []
    for heading in rows[0]:
        cells = [row[heading] for row in rows]
        width = max(map(len, [heading, *cells]))
        align, rule = (str.rjust, "-:") if cells[-1][0].isdigit() else (str.ljust, "--")
        columns.append([align(cell, width) for cell in [heading, rule.rjust(width, "-"), *cells]])
    for line in zip(*columns, strict=True):
        print(f"| {' | '.join(line)} |")


def print_means(comparisons: list[Comparison]) -> None:
    for precision in dict.fromkeys(comparison.precision for comparison in comparisons):
        speed_ups = [each.speed_up for each in comparisons if each.in_mean and each.precision == precision]
        if speed_ups:
            print(f"\nGeometric mean of {len(speed_ups)} in {precision}: {statistics.geometric_mean(speed_ups):.2f}×")
    if not all(comparison.in_mean for comparison in comparisons):
        print("\nWorkloads in parentheses are left out of the mean.")


def parse_options() -> argparse.Namespace:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", nargs="?", choices=GROUPS, default="training")
    parser.add_argument("--json", action="store_true", help="print JSON lines in place of the table")
    parser.add_argument("--workload", nargs="+", action="extend", metavar="NAME", help="default: all")
    parser.add_argument("--data", type=Path, metavar="DIR", help="the test sets, for pretrained models")
    parser.add_argument("--precision", choices=workloads.PRECISIONS, help="default: both")
    parser.add_argument("--threads", type=int, default=cores, metavar="N", help="default: %(default)s, every core")
    parser.add_argument("--rounds", type=int, default=2, metavar="N", help="the best counts; default: %(default)s")
    parser.add_argument("--seconds", type=float, default=2, metavar="S", help="per measurement; default: %(default)s")
    options = parser.parse_args()
    if not 1 <= options.threads <= cores:
        parser.error(f"--threads must be from 1 to {cores}, got {options.threads}")
    if options.rounds < 1 or options.seconds <= 0:
        parser.error("--rounds and --seconds must be positive")
    return options


def main() -> None:
    options = parse_options()
    comparisons = GROUPS[options.group](options)
    if options.json:
        for comparison in comparisons:
            print(json.dumps(comparison.record()), flush=True)
    else:
        finished = list(comparisons)
        print_table(finished)
        print_means([each for each in finished if isinstance(each, Comparison)])


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"compare.py: {error}")
