#!/usr/bin/env python3
"""Compares the `tokenize` example with Python's `tokenizers` on real models: ids, offsets, words and decoded text.

Usage: compare_tokenizers.py build/release/examples/tokenize [--data FILE...] [--models MODEL...]
"""

import argparse
import json
import random
import subprocess
import sys
from itertools import accumulate
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

# DistilBERT has the same file as BERT, and BART as RoBERTa.
MODELS = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "FacebookAI/xlm-roberta-base",
    "google-t5/t5-small",
    "google/flan-t5-small",
    "albert/albert-base-v2",
]
FRAGMENTS = [
    *"The cat's naïve Gospić İstanbul ΔΡΟΜΟΣ Straße Привет Việt 東京 ひらがな ｶﾞｷﾞ 한국어 مَرْحَبًا שָׁלוֹם नमस्ते สวัสดี".split(),
    *"🙂 👍🏽 👩‍👩‍👧 🇪🇸 ❤️ ½ ﬁ ㍿ Ⅻ x² ™ … “a” ¿ $5 3.14 ٣٤ 'll 're ' '' `` ## ▁ Ġ aaaaa ----- !!!".split(),
    *"[SEP] [MASK] <mask> <s> </s> <unk> <|endoftext|> <|im_start|> <extra_id_1>".split(),
    *["e\u0301", "a\u0302\u0323", "\u1112\u1161\u11ab", "\r\n", "  ", "x" * 120],
    *" " * 20,
    *"\t\n\r\x0b\x0c\x00\x1c\x7f\x85\xa0\xad\u1680\u180e\u2003\u2009\u200b\u200d\u2028\u202f\u3000\ufeff\ufffd\ue000",
]


def odd_texts(count):
    """Other scripts, emoji, white space and special tokens, side by side at random."""
    choose = random.Random(0)
    return ["", *FRAGMENTS, *("".join(choose.choices(FRAGMENTS, k=choose.randint(2, 10))) for _ in range(count))]


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def texts_in(path):
    """The strings of a JSON file, and otherwise runs of lines with their line breaks."""
    content = path.read_bytes().decode()
    if path.suffix in (".json", ".jsonl"):
        documents = [content] if path.suffix == ".json" else filter(None, content.split("\n"))
        return [text for document in documents for text in strings_in(json.loads(document))]
    lines = content.splitlines(keepends=True)
    return ["".join(lines[start : start + 8]) for start in range(0, len(lines), 8)]


def describe(tokenizer, text, encoding):
    """What `tokenize --details` should print. Python counts characters where heed counts bytes."""
    offsets = encoding.offsets
    if not text.isascii():
        byte_at = [0, *accumulate(len(character.encode()) for character in text)]
        offsets = [(byte_at[begin], byte_at[end]) for begin, end in offsets]
    return {
        "ids": encoding.ids,
        "offsets": [list(pair) for pair in offsets],
        "words": [-1 if word is None else word for word in encoding.word_ids],
        "decoded": tokenizer.decode(encoding.ids, skip_special_tokens=False),
    }


def count_differences(program, folder, texts):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()

    def run(*flags):
        lines = "".join(json.dumps(text) + "\n" for text in texts).encode()
        command = [program, "--model", folder, "--json", *flags]
        return map(json.loads, subprocess.check_output(command, input=lines).splitlines())

    count = 0
    for text, details, ids in zip(texts, run("--details"), run(), strict=True):
        expected = describe(tokenizer, text, tokenizer.encode(text))
        # Ids without offsets come by a faster way.
        checks = [("ids", ids), *((key, details[key]) for key in expected)]
        wrong = [(key, value) for key, value in checks if value != expected[key]]
        count += bool(wrong)
        if wrong and count <= 3:
            key, value = wrong[0]
            print(f"  {key} of {text!a:.300}\n    heed:       {value!a:.300}\n    tokenizers: {expected[key]!a:.300}")
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--data", type=Path, nargs="*", default=[], help="UTF-8 files to compare on as well")
    parser.add_argument("--models", nargs="+", default=MODELS, help="folders or Hugging Face names")
    options = parser.parse_args()
    texts = list(dict.fromkeys(odd_texts(3000) + [text for path in options.data for text in texts_in(path)]))
    failed = False
    for model in options.models:
        folder = Path(model) if Path(model).is_dir() else Path(hf_hub_download(model, "tokenizer.json")).parent
        count = count_differences(options.program, folder, texts)
        print(f"{model}: {count} of {len(texts)} texts differ", flush=True)
        failed |= count > 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
