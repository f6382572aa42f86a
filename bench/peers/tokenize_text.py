"""Times `tokenizers` 1.x, which cannot be installed beside transformers, and `tiktoken`.

Run it from bench/ as `python -m peers.tokenize_text FILE`. It prints each peer's milliseconds as one JSON object.
"""

import argparse
import json
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tiktoken
import tokenizers
from huggingface_hub import hf_hub_download

from peers.wide import TOKENIZERS

GPT2_WORDS = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"

Encode = Callable[[list[str]], object]


def load_tokenizers(file: str) -> Encode:
    return partial(tokenizers.Tokenizer.from_file(file).compile().encode_batch, add_special_tokens=False)


def load_tiktoken(file: str, threads: int) -> Encode:
    """GPT-2's ids are also its ranks. Its file spells an invisible byte as a letter from U+0100 on."""
    visible = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
    letters = {256 + i: byte for i, byte in enumerate(sorted(set(range(256)) - set(visible)))}
    vocabulary = json.loads(Path(file).read_bytes())["model"]["vocab"]
    ranks = {token.translate(letters).encode("latin-1"): rank for token, rank in vocabulary.items()}
    encoding = tiktoken.Encoding("gpt2", pat_str=GPT2_WORDS, mergeable_ranks=ranks, special_tokens={})

    # Its batches cost much for each text, so each thread gets its lines as one text.
    def encode(lines: list[str]) -> object:
        share = len(lines) // threads + 1
        texts = ["\n".join(lines[start : start + share]) for start in range(0, len(lines), share)]
        return encoding.encode_ordinary_batch(texts, num_threads=threads)

    return encode


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - start)


def time_cases(kind: str, load: Callable[[], Encode], lines: list[str], rounds: int) -> dict[str, float]:
    times: dict[str, list[float]] = {"load": [], "first": []}
    for _ in range(rounds):
        start = time.perf_counter()
        encode = load()
        times["load"].append(1e3 * (time.perf_counter() - start))
        times["first"].append(milliseconds(partial(encode, lines)))
        del encode
    encode = load()
    times["again"] = [milliseconds(partial(encode, lines)) for _ in range(2 + rounds)][2:]
    return {f"{kind}/{case}": statistics.median(each) for case, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    tokenizers.set_max_threads(options.threads)

    lines = options.data.read_text(encoding="utf-8").splitlines()
    files = {kind: hf_hub_download(model, "tokenizer.json") for kind, model in TOKENIZERS.items()}
    times: dict[str, float] = {}
    for kind, file in files.items():
        times |= time_cases(kind, partial(load_tokenizers, file), lines, options.rounds)
    tiktoken_times = time_cases("bpe", partial(load_tiktoken, files["bpe"], options.threads), lines, options.rounds)
    del tiktoken_times["bpe/load"]  # that was the conversion above, not tiktoken's own work
    print(json.dumps({f"tokenizers {tokenizers.__version__}": times, "tiktoken": tiktoken_times}))


if __name__ == "__main__":
    main()
