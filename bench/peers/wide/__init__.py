"""The peers of `compare.py wide`. Each module gives the cases of its twin in bench/wide/."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

Work = Callable[[], object]
Cases = Iterator[tuple[str, Callable[[], Work]]]  # A name, and a function that sets the case up.
TOKENIZERS = {
    "bpe": "openai-community/gpt2",
    "wordpiece": "google-bert/bert-base-uncased",
    "unigram": "google-t5/t5-small",
}


def sync(file: Path) -> None:
    """heed's files are on the disk when it has saved them, so a peer's must be too."""
    with file.open() as written:
        os.fsync(written)
