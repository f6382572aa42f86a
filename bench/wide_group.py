"""The whole public interface beside its peer, on small and large inputs of odd shapes."""

import argparse
import csv
import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import measure
import wide_examples
from groups import Row

INPUTS = measure.PROGRAMS.parent / "wide"
SECTIONS = ("ops", "modules", "text", "models", "examples")


def write_files(data: Path, folder: Path, rows: int | None) -> None:
    """The first rows of real data sets, in each format."""
    folder.mkdir(parents=True)
    table = [
        {"text": row["output"], "label": row["category"]}
        for row in json.loads((data / "dolly/dolly_3k.json").read_text())
    ]
    table = (table * 7)[:rows]
    for name, separator in ("table.csv", ","), ("table.tsv", "\t"):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file, delimiter=separator).writerows([table[0], *(row.values() for row in table)])
    (folder / "table.json").write_text(json.dumps(table, indent=1))
    (folder / "table.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table))
    answers = [{"prompt": row["label"], "completion": row["text"][:200]} for row in table[:2000]]
    (folder / "answers.jsonl").write_text("".join(json.dumps(row) + "\n" for row in answers))
    for number, row in enumerate(table[:2000]):
        (folder / "classes" / row["label"]).mkdir(parents=True, exist_ok=True)
        (folder / "classes" / row["label"] / f"{number}.txt").write_text(row["text"])
    squad = json.loads((data / "squad-dev-sample/xquad.en.json").read_text())["data"]
    (folder / "squad.json").write_text(json.dumps({"data": squad[: rows and 1]}))
    sentences = re.split(r"\n\s*\n", (data / "wnut17/train.conll").read_text().strip())
    (folder / "tags.conll").write_text("\n\n".join(sentences[:rows]))
    for name, source in ("pairs.txt", "tatoeba-spa-eng/spa.txt"), ("text.txt", "wikitext-2-raw/test.txt"):
        lines = [line for line in (data / source).read_text().splitlines() if line.strip()]
        (folder / name).write_text("\n".join(lines[:rows]) + "\n")


def prepare_inputs(data: Path) -> None:
    if not (done := INPUTS / "done").exists():
        measure.run("rm", "-rf", INPUTS)
        write_files(data, INPUTS / "small", 23)
        write_files(data, INPUTS / "large", None)
        measure.run(sys.executable, "-m", "peers.wide.models", INPUTS)
        done.touch()


def time_examples(pattern: str, threads: int) -> dict[str, float]:
    times = {}
    for name, (command, stdin) in wide_examples.commands(INPUTS).items():
        if re.search(pattern, name):
            start = time.perf_counter()
            measure.run(measure.EXAMPLES / str(command[0]), *command[1:], "--threads", threads, stdin=stdin)
            times[name] = 1e3 * (time.perf_counter() - start)
    return times


def time_heed(section: str, seconds: float, pattern: str, threads: int) -> dict[str, float]:
    if section == "examples":
        return time_examples(pattern, threads)
    flags = (f"--benchmark_min_time={seconds}", f"--benchmark_filter={pattern}", "--benchmark_format=json")
    output, _ = measure.run(measure.PROGRAMS / f"wide_{section}", "--threads", threads, "--inputs", INPUTS, *flags)
    return {
        case["name"].removesuffix(measure.CASE_SUFFIX): case["real_time"] for case in json.loads(output)["benchmarks"]
    }


def wide(options: argparse.Namespace) -> Iterator[Row]:
    """The worst ratio comes first. --workload takes SECTION or SECTION:REGEX. A case gets a fortieth of --seconds."""
    chosen = [workload.partition(":")[::2] for workload in options.workload or SECTIONS]
    if unknown := {section for section, _ in chosen} - set(SECTIONS):
        raise measure.BenchmarkError(f"a section must be one of {', '.join(SECTIONS)}, got {unknown.pop()}")
    measure.require_packages("torch", "transformers", "pandas", "sacrebleu", "seqeval", "sklearn")
    measure.build("all")
    measure.level_the_field(options.threads)
    prepare_inputs(measure.data_folder(options.data))
    seconds, rows = options.seconds / 40, []
    for section, pattern in chosen:
        heed, peer = [], []
        for turn in range(1, options.rounds + 1):
            print(f"{section} [{turn}/{options.rounds}]", file=sys.stderr)
            heed.append(time_heed(section, seconds, pattern or ".", options.threads))
            output, _ = measure.run(sys.executable, "-m", "peers.wide", section, INPUTS, seconds, pattern)
            peer.append(json.loads(output.splitlines()[-1]))
        if unmatched := heed[0].keys() ^ peer[0].keys():
            raise measure.BenchmarkError(f"only one side has the cases {', '.join(sorted(unmatched))}")
        for name in heed[0]:
            heed_ms, peer_ms = (min(times[name] for times in side) for side in (heed, peer))
            rows.append(
                (peer_ms / heed_ms, {"section": section, "workload": name, "heed_ms": heed_ms, "peer_ms": peer_ms})
            )
    for speed_up, figures in sorted(rows, key=lambda row: row[0]):
        yield Row({**figures, "speed_up": speed_up})
