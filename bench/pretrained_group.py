"""Whole programs on pretrained models: their scores on two test sets, their start-up, and a large model's memory."""

import argparse
import csv
import json
import math
import random
import re
import statistics
import string
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import measure
from groups import Row

GPT2 = "openai-community/gpt2"


def both_sides(program: str, model: str, lines: list[str]) -> Iterator[list[Any]]:
    """heed's results, then those of transformers."""
    for command in ((measure.EXAMPLES / program, "--model"), (sys.executable, "-m", "peers.pretrained", program)):
        yield [json.loads(line) for line in measure.run(*command, model, stdin="\n".join(lines))[0].splitlines()]


def ranks(values: list[float]) -> list[float]:
    """Equal values share the mean of their places."""
    places = groupby(enumerate(sorted(values)), key=lambda pair: pair[1])
    rank = {value: statistics.fmean(place for place, _ in group) for value, group in places}
    return [rank[value] for value in values]


def spearman(data: Path) -> Iterator[float]:
    with (data / "stsb/test.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    for vectors in both_sides(
        "embed", "sentence-transformers/all-MiniLM-L6-v2", [text for row in rows for text in row[:2]]
    ):
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        cosines = [sum(x * y for x, y in zip(*pair, strict=True)) for pair in pairs]
        yield statistics.correlation(ranks(cosines), ranks([float(row[2]) for row in rows]))


def words(answer: str) -> Counter[str]:
    """As SQuAD compares answers: without case, punctuation or articles."""
    plain = answer.lower().translate(str.maketrans("", "", string.punctuation))
    return Counter(re.sub(r"\b(a|an|the)\b", " ", plain).split())


def squad_f1(data: Path) -> Iterator[float]:
    articles = json.loads((data / "squad-dev-sample/xquad.en.json").read_text())["data"]
    items = [(qa, part["context"]) for article in articles for part in article["paragraphs"] for qa in part["qas"]]
    lines = [" ".join(qa["question"].split()) + "\t" + " ".join(context.split()) for qa, context in items]
    for results in both_sides("predict", "distilbert/distilbert-base-cased-distilled-squad", lines):
        pairs = [
            (words(got["answer"]), words(qa["answers"][0]["text"])) for got, (qa, _) in zip(results, items, strict=True)
        ]
        yield statistics.fmean(200 * (a & b).total() / max(a.total() + b.total(), 1) for a, b in pairs)


def first_token_ms(rounds: int) -> Iterator[float]:
    """Of a whole process, from a warm cache."""
    ours = (measure.EXAMPLES / "generate", "--model", GPT2, "--max-new-tokens", 1, "--prompt", "The old lighthouse")
    for command in (ours, (sys.executable, "-m", "peers.pretrained", "generate", GPT2)):
        times = []
        for _ in range(1 + rounds):
            start = time.perf_counter()
            measure.run(*command, stdin="The old lighthouse")
            times.append(1e3 * (time.perf_counter() - start))
        yield min(times)


def write_mistral_7b(folder: Path) -> None:
    """Its shapes in bf16, 14 GB, filled with one block of small random weights over and over."""
    layer = {"input_layernorm": [4096], "post_attention_layernorm": [4096], "mlp.down_proj": [4096, 14_336]}
    layer |= {f"mlp.{name}_proj": [14_336, 4096] for name in ("gate", "up")}
    layer |= {f"self_attn.{name}_proj": [4096 if name in "qo" else 1024, 4096] for name in "qkvo"}
    shapes = {f"model.layers.{depth}.{name}": shape for depth in range(32) for name, shape in layer.items()}
    shapes |= {"model.embed_tokens": [32_000, 4096], "model.norm": [4096], "lm_head": [32_000, 4096]}
    header, size = {}, 0
    for name, shape in shapes.items():
        start, size = size, size + 2 * math.prod(shape)
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, size]}
    text = json.dumps(header).encode()
    block = bytes(byte for _ in range(500_009) for byte in (random.getrandbits(8), random.choice(b"\x3b\x3c\xbb\xbc")))
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for start in range(0, size, len(block)):
            file.write(block[: size - start])
    (folder / "config.json").write_text(json.dumps({"model_type": "mistral", "architectures": ["MistralForCausalLM"]}))
    measure.run(measure.EXAMPLES / "tokenize", "train", "--data", __file__, "--out", folder)


def mistral_mb() -> Iterator[float]:
    with tempfile.TemporaryDirectory() as folder:
        write_mistral_7b(Path(folder))
        flags = ("--model", folder, "--precision", "int4", "--prompt", "The old lighthouse", "--max-new-tokens", 16)
        yield measure.run(measure.EXAMPLES / "generate", *flags)[1]


def pretrained(options: argparse.Namespace) -> Iterator[Row]:
    measure.require_packages("transformers")
    measure.build("embed", "predict", "generate", "tokenize")
    checks = {
        "stsb-spearman": spearman(measure.data_folder(options.data)),
        "xquad-f1": squad_f1(measure.data_folder(options.data)),
        "first-token-ms": first_token_ms(options.rounds),
        "mistral-7b-int4-mb": mistral_mb(),
    }
    for name, figures in checks.items():
        if options.workload is None or name in options.workload:
            yield Row({"workload": name, "heed": next(figures), "transformers": next(figures, "")})
