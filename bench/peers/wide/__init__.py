"""The peers of `compare.py wide`. Each module gives the cases of its twin in bench/wide/."""

from collections.abc import Callable, Iterator

Work = Callable[[], object]
Cases = Iterator[tuple[str, Callable[[], Work]]]  # A name, and a function that sets the case up.
