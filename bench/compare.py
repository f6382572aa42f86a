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
from dataclasses import asdict, dataclass
from functools import partial

import groups
import measure
from measure import BenchmarkError, Contestant, Measurement
from peers import workloads

REQUIRED_SPEED_UP = 2
SUFFICIENT_SHARE_OF_LIMIT = 0.8

TRAINING_PEERS = {
    "torch-eager": ["peers.torch_step"],
    "torch-compile": ["peers.torch_step", "--compile"],
    "jax": ["peers.jax_step"],
}


@dataclass(frozen=True)
class Comparison:
    """heed against the peers on one workload at one precision."""

    workload: str
    precision: str
    heed: Measurement
    peers: dict[str, Measurement]
    limit_ms: float
    in_mean: bool

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name].ms)

    @property
    def speed_up(self) -> float:
        return self.peers[self.fastest_peer].ms / self.heed.ms

    @property
    def share_of_limit(self) -> float:
        return self.limit_ms / self.heed.ms

    @property
    def meets_rule(self) -> bool:
        return self.speed_up >= REQUIRED_SPEED_UP or self.share_of_limit >= SUFFICIENT_SHARE_OF_LIMIT

    @property
    def leanest_peer_mb(self) -> float:
        return min(peer.mb for peer in self.peers.values())

    def record(self) -> dict[str, object]:
        return {
            "workload": self.workload,
            "precision": self.precision,
            "heed_ms": self.heed.ms,
            "peer": self.fastest_peer,
            "peer_ms": self.peers[self.fastest_peer].ms,
            "limit_ms": self.limit_ms,
            "heed_mb": self.heed.mb,
            "peer_mb": self.leanest_peer_mb,
            "peers": {name: asdict(peer) for name, peer in self.peers.items()},
        }

    def cells(self) -> dict[str, str]:
        """The row of the table, by column heading."""
        return {
            "Workload": self.workload if self.in_mean else f"({self.workload})",
            "Precision": self.precision,
            "heed ms": f"{self.heed.ms:.1f}",
            **{f"{name} ms": f"{peer.ms:.1f}" for name, peer in self.peers.items()},
            "Speed-up": f"{self.speed_up:.2f}×",
            "Of limit": f"{self.share_of_limit:.0%}",
            "Rule": "met" if self.meets_rule else "missed",
            "heed MB": f"{self.heed.mb:.0f}",
            "Peer MB": f"{self.leanest_peer_mb:.0f}",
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
    "ops": groups.ops,
    "shapes": groups.shapes,
    "scaling": groups.scaling,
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
    parser.add_argument("--workload", nargs="+", action="extend", metavar="NAME", help="of training; default: all")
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
