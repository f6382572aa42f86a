#!/usr/bin/env python3
"""Draws the JSON lines of `compare.py --json` as an SVG bar chart of speed-ups, on stdout."""

import argparse
import json
import math
import sys
from collections.abc import Iterable, Iterator
from html import escape

SpeedUps = dict[str, dict[str, float]]  # By workload, then by precision.

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 760, 190, 50, 44, 32
BAR, BAR_GAP, GROUP_GAP = 13, 2, 13
MOST_TICKS = 8

# Mid-tones, because a page that embeds the chart may be light or dark and cannot tell it which.
INK = "#79818c"
COLORS = ("#3b82f6", "#e8833a", "#2ba57c", "#a371f7")


def read_speed_ups(lines: Iterable[str]) -> SpeedUps:
    speed_ups: SpeedUps = {}
    for number, line in enumerate(lines, start=1):
        try:
            record = json.loads(line)
            speed_ups.setdefault(record["workload"], {})[record["precision"]] = record["peer_ms"] / record["heed_ms"]
        except (ValueError, KeyError, TypeError, ZeroDivisionError):
            sys.exit(f"chart.py: line {number} is not a result of `compare.py --json`")
    if not speed_ups:
        sys.exit("chart.py: there are no results to draw")
    return speed_ups


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    """Text that is centred on `y`."""
    return f'<text x="{x:.1f}" y="{y:.1f}" dy=".35em" text-anchor="{anchor}" style="{style}">{escape(words)}</text>'


def bar(x: float, y: float, length: float, color: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="{BAR}" rx="2" fill="{color}"/>'


def chart(speed_ups: SpeedUps) -> Iterator[str]:
    precisions = dict.fromkeys(precision for group in speed_ups.values() for precision in group)
    colors = {precision: COLORS[order % len(COLORS)] for order, precision in enumerate(precisions)}
    axis_end = math.ceil(max(speed_up for group in speed_ups.values() for speed_up in group.values()))
    unit = (WIDTH - LEFT - RIGHT) / axis_end
    bottom = TOP + GROUP_GAP + sum(len(group) * (BAR + BAR_GAP) + GROUP_GAP for group in speed_ups.values())
    title = "heed's speed-up over the fastest peer"

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {bottom + BOTTOM}" role="img" '
        f'font-family="system-ui, sans-serif" font-size="13" fill="{INK}"><title>{title}</title>'
    )
    yield text(LEFT, TOP / 2, title, style="font-size:15px;font-weight:600")
    for order, (precision, color) in enumerate(colors.items()):
        key_x = WIDTH - 70 * (len(colors) - order)
        yield bar(key_x, (TOP - BAR) / 2, BAR, color) + text(key_x + BAR + 6, TOP / 2, precision)

    for tick in sorted({1, *range(0, axis_end + 1, math.ceil(axis_end / MOST_TICKS))}):
        x, opacity = LEFT + tick * unit, 0.9 if tick == 1 else 0.2
        yield f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{INK}" stroke-opacity="{opacity}"/>'
        yield text(x, bottom + BOTTOM / 2, f"{tick}×", "middle")

    y = TOP + GROUP_GAP
    for workload, group in speed_ups.items():
        yield text(LEFT - 10, y + (len(group) * (BAR + BAR_GAP) - BAR_GAP) / 2, workload, "end")
        for precision, speed_up in group.items():
            yield bar(LEFT, y, speed_up * unit, colors[precision])
            yield text(LEFT + speed_up * unit + 6, y + BAR / 2, f"{speed_up:.1f}×", style="font-size:12px")
            y += BAR + BAR_GAP
        y += GROUP_GAP
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="?", type=argparse.FileType(), default="-", help="default: stdin")
    print("\n".join(chart(read_speed_ups(parser.parse_args().results))))


if __name__ == "__main__":
    main()
