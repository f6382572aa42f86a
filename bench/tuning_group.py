"""The example trainers of pretrained models, against transformers' Trainer and TRL, on the same rows."""

import argparse
import csv
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import measure
from comparison import Comparison
from groups import Row
from measure import Measurement
from peers import workloads

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
Rows = list[dict[str, Any]]


def sst2(data: Path) -> Rows:
    with (data / "sst2/train.tsv").open(newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [{"text": row["sentence"], "label": row["label"]} for row in rows]


def imdb(data: Path) -> Rows:
    return [json.loads(line) for line in (data / "imdb/train.jsonl").read_text().splitlines()]


def dolly(data: Path) -> Rows:
    """The rows that fit 512 tokens with room to spare, since the two sides cut long ones differently."""
    rows = json.loads((data / "dolly/dolly_3k.json").read_text())
    pairs = [("\n\n".join(filter(None, (row["instruction"], row["input"]))), row["output"]) for row in rows]
    return [{"prompt": prompt, "completion": answer} for prompt, answer in pairs if len(prompt + answer) < 1500]


def hh_helpful(data: Path) -> Rows:
    """The pairs of one turn, likewise."""
    rows = []
    for row in json.loads((data / "hh-helpful/helpful.test.json").read_text()):
        chosen, rejected = (text.removeprefix("\n\nHuman:").split("\n\nAssistant:") for text in row["text"])
        if len(chosen) == len(rejected) == 2 and chosen != rejected and max(map(len, row["text"])) < 1500:
            rows.append({"prompt": chosen[0].strip(), "chosen": chosen[1].strip(), "rejected": rejected[1].strip()})
    return rows


def shuffled_as_by_heed(rows: Rows) -> Rows:
    """The order of `Batches` in its first epoch, with seed 0."""

    def bits(key: int, index: int) -> int:
        x = (key + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            x = (x ^ (x >> shift)) * factor % 2**64
        return x ^ (x >> 31)

    rows = list(rows)
    for last in range(len(rows) - 1, 0, -1):
        other = bits(bits(0, 0), last) % (last + 1)
        rows[last], rows[other] = rows[other], rows[last]
    return rows


def train(command: list[object], rows: Rows, held_out: Rows) -> tuple[dict[str, float], Measurement]:
    """A trainer's final figures, and the time of its whole process."""
    with tempfile.TemporaryDirectory() as name:
        files = {"--data": Path(name, "train.jsonl"), "--valid": Path(name, "valid.jsonl")}
        for path, some in zip(files.values(), (rows, held_out), strict=True):
            path.write_text("".join(json.dumps(row) + "\n" for row in some))
        start = time.perf_counter()
        output, mb = measure.run(
            *command, *(part for pair in files.items() for part in pair), "--out", Path(name, "run")
        )
        return json.loads(output.splitlines()[-1]), Measurement(1e3 * (time.perf_counter() - start), mb)


class Race:
    """One workload. The peer times itself, without Python's start, and counts the work."""

    def __init__(self, ours: list[object], method: str, flags: list[object], rows: Rows, held_out: Rows) -> None:
        self.ours, self.rows, self.held_out = [*ours, *flags], rows, held_out
        self.theirs = [sys.executable, "-m", "peers.tuning", method, *flags]
        self.figures: dict[str, dict[str, float]] = {}

    def heed(self) -> Measurement:
        self.figures["heed"], measured = train(self.ours, self.rows, self.held_out)
        return measured

    def heed_step(self, batch_size: int) -> Measurement:
        """A step after the first: the whole run less one that stops there, which leaves out loading and saving."""
        whole, short = self.heed(), train([*self.ours, "--steps", 1], self.rows, self.held_out)[1]
        return Measurement((whole.ms - short.ms) / (len(self.rows) / batch_size - 1), whole.mb)

    def peer(self, key: str = "ms") -> Measurement:
        self.figures["peer"], measured = train(self.theirs, shuffled_as_by_heed(self.rows), self.held_out)
        return Measurement(self.figures["peer"][key], measured.mb)

    def limit_ms(self, precision: str, rates: dict[str, float]) -> float:
        return workloads.least_ms(self.figures["peer"]["flops"], self.figures["peer"]["updates"], precision, rates)


def prepare(options: argparse.Namespace, program: str, *packages: str) -> tuple[Path, dict[str, float], list[object]]:
    measure.require_packages("transformers", "accelerate", "datasets", *packages)
    measure.build(program, "roofline")
    measure.level_the_field(options.threads)
    flags = ["--threads", options.threads, "--precision", options.precision or "fp32"]
    return measure.data_folder(options.data), measure.machine_rates(options.threads), flags


def wanted(name: str, options: argparse.Namespace) -> bool:
    return options.workload is None or name in options.workload


def finetune(options: argparse.Namespace) -> Iterator[Comparison]:
    """An epoch with all around it: loading, reading, tokenizing, a small validation, a checkpoint and the model."""
    data, rates, common = prepare(options, "finetune", "peft")
    precision = options.precision or "fp32"
    for stem, model, read, count, batch_size in (
        ("distilbert-sst2", "distilbert/distilbert-base-uncased", sst2, 2000, 32),
        ("roberta-imdb", "FacebookAI/roberta-base", imdb, 100, 8),
    ):
        rows = random.Random(0).sample(read(data), count + 2)
        for name, cheap in ((stem, []), (f"{stem}-lora", ["--lora", 8])):
            if wanted(name, options):
                flags = [*common, "--model", model, "--batch-size", batch_size, "--lr", 5e-5, *cheap]
                race = Race([measure.EXAMPLES / "finetune", "--epochs", 1], "classify", flags, rows[2:], rows[:2])
                results = measure.race(name, {"heed": race.heed, "Trainer": race.peer}, options.rounds)
                yield Comparison(name, precision, results.pop("heed"), results, race.limit_ms(precision, rates), True)


def align(options: argparse.Namespace) -> Iterator[Comparison]:
    """A step, which for DPO includes the reference's share."""
    data, rates, common = prepare(options, "align", "trl")
    precision, steps = options.precision or "fp32", 6
    for name, read, batch_size in (("sft", dolly, 8), ("dpo", hh_helpful, 4)):
        if wanted(name, options):
            rows = random.Random(0).sample(read(data), steps * batch_size + 1)
            flags = [*common, "--model", SMOL, "--batch-size", batch_size, "--lr", 1e-5]
            race = Race([measure.EXAMPLES / "align", name], name, flags, rows[1:], rows[:1])
            contestants: dict[str, measure.Contestant] = {
                "heed": partial(race.heed_step, batch_size),
                "TRL": partial(race.peer, "step_ms"),
            }
            results = measure.race(name, contestants, options.rounds)
            yield Comparison(
                name, precision, results.pop("heed"), results, race.limit_ms(precision, rates) / steps, True
            )


def preferences(options: argparse.Namespace) -> Iterator[Row]:
    """DPO by one recipe on both sides, and how each then ranks pairs that it has not seen."""
    data, _, common = prepare(options, "align", "trl")
    rows = random.Random(0).sample(hh_helpful(data), 220)
    flags = [*common, "--model", SMOL, "--batch-size", 4, "--lr", 1e-5]
    race = Race([measure.EXAMPLES / "align", "dpo"], "dpo", flags, rows[100:], rows[:100])
    race.heed()
    race.peer()
    for name in ("val_loss", "val_accuracy"):
        yield Row({"workload": name, "heed": race.figures["heed"][name], "TRL": race.figures["peer"][name]})
