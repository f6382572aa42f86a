"""What users of transformers read, tokenize and score with: pandas, json, tokenizers, sacreBLEU and scikit-learn."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import sacrebleu
import scipy.stats
import seqeval.metrics
import sklearn.metrics
import tokenizers as tk
from huggingface_hub import hf_hub_download

from peers.wide import TOKENIZERS, Cases, Work, sync


def read_conll(file: Path, field: int) -> list[list[str]]:
    sentences = file.read_text().strip().split("\n\n")
    return [[line.split("\t")[field] for line in sentence.split("\n")] for sentence in sentences]


def readers(folder: Path) -> dict[str, Work]:
    def load(name: str) -> list[dict]:
        return json.loads((folder / name).read_text())

    def questions() -> list[str]:
        articles = json.loads((folder / "squad.json").read_text())["data"]
        return [each["question"] for article in articles for part in article["paragraphs"] for each in part["qas"]]

    return {
        "read-csv": lambda: pd.read_csv(folder / "table.csv")["text"].tolist(),
        "read-tsv": lambda: pd.read_csv(folder / "table.tsv", sep="\t")["text"].tolist(),
        "read-json": lambda: [row["text"] for row in load("table.json")],
        "read-jsonl": lambda: [json.loads(line)["text"] for line in (folder / "table.jsonl").open()],
        "read-squad": questions,
        "read-conll": partial(read_conll, folder / "tags.conll", 0),
        "read-folder": lambda: [file.read_text() for file in sorted(folder.glob("classes/*/*"))],
        "read-pairs": lambda: [line.split("\t") for line in (folder / "pairs.txt").read_text().splitlines()],
        "read-lines": lambda: (folder / "text.txt").read_text().splitlines(),
    }


def encoders(file: str, lines: list[str]) -> dict[str, Work]:
    tokenizer, padder = tk.Tokenizer.from_file(file), tk.Tokenizer.from_file(file)
    padder.enable_padding()
    padder.enable_truncation(61)
    pairs, ids = list(zip(lines, lines, strict=True)), [each.ids for each in tokenizer.encode_batch(lines)]
    return {
        "load-and-encode": lambda: tk.Tokenizer.from_file(file).encode_batch_fast(lines),
        "encode": lambda: tokenizer.encode_batch_fast(lines),
        "offsets": lambda: tokenizer.encode_batch(lines),
        "padded-pairs": lambda: padder.encode_batch_fast(pairs),
        "decode": lambda: tokenizer.decode_batch(ids),
    }


def trainers(text: Path, lines: list[str]) -> dict[str, Work]:
    def train_words() -> None:
        tokenizer = tk.Tokenizer(tk.models.WordLevel())
        tokenizer.pre_tokenizer = tk.pre_tokenizers.WhitespaceSplit()
        tokenizer.train_from_iterator(lines, tk.trainers.WordLevelTrainer(vocab_size=7001, show_progress=False))

    def corpus() -> None:
        encodings = gpt2.encode_batch_fast(text.read_text().splitlines())
        file = text.with_suffix(".tokens")
        file.write_bytes(np.array([token for each in encodings for token in each.ids], np.int32))
        sync(file)

    gpt2 = tk.Tokenizer.from_file(hf_hub_download(TOKENIZERS["bpe"], "tokenizer.json"))
    options = {"vocab_size": 7001, "min_frequency": 0, "show_progress": False}
    return {
        "train-bpe": lambda: tk.ByteLevelBPETokenizer().train_from_iterator(lines, **options),
        "train-wordpiece": lambda: tk.BertWordPieceTokenizer().train_from_iterator(lines, **options),
        "train-words": train_words,
        "corpus": corpus,
    }


def metrics(lines: list[str], tags: list[list[str]], count: int) -> dict[str, Work]:
    (labels, guesses), (a, b) = np.random.randint(7, size=(2, count)), np.random.rand(2, count)
    return {
        "bleu": lambda: sacrebleu.corpus_bleu(lines, [lines]),
        "entity-f1": lambda: seqeval.metrics.f1_score(tags, tags),
        "accuracy": lambda: sklearn.metrics.accuracy_score(labels, guesses),
        "macro-f1": lambda: sklearn.metrics.f1_score(labels, guesses, average="macro"),
        "pearson": lambda: scipy.stats.pearsonr(a, b),
        "spearman": lambda: scipy.stats.spearmanr(a, b),
    }


def cases(inputs: Path) -> Cases:
    for size, count in ("small", 37), ("large", 300_007):
        text = inputs / size / "text.txt"
        lines, tags = text.read_text().splitlines(), read_conll(inputs / size / "tags.conll", -1)
        works = readers(inputs / size) | trainers(text, lines) | metrics(lines, tags, count)
        for kind, model in TOKENIZERS.items():
            file = hf_hub_download(model, "tokenizer.json")
            works |= {f"{kind}-{name}": work for name, work in encoders(file, lines).items()}
            if size == "large":
                works[f"{kind}-load"] = partial(tk.Tokenizer.from_file, file)
        for name in works:
            yield f"{name}/{size}", partial(works.__getitem__, name)
