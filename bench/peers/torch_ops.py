"""Times PyTorch on the table of plain_ops.cpp, and prints the milliseconds of each case as one JSON object."""

import json
import os
import statistics
import sys
import timeit
from collections.abc import Callable

import torch

SIZES = {"small": (3, 10, 24), "medium": (12, 100, 200), "large": (40, 500, 1000)}
CHAIN_LINKS = 100


def ops(shape: tuple[int, int, int]) -> dict[str, Callable[[], object]]:
    x, y, row, column = (torch.randn(size) for size in (shape, shape, shape[2], (shape[1], 1)))
    mask, rows, places = x > 0, torch.randint(shape[1], shape[1:2]), torch.randint(shape[2], shape)
    return {
        "add": lambda: x + y,
        "add-row": lambda: x + row,
        "multiply-column": lambda: x * column,
        "scale": lambda: x * 2,
        "exp": x.exp,
        "tanh": x.tanh,
        "gelu": lambda: torch.nn.functional.gelu(x),
        "compare": lambda: x > y,
        "where": lambda: torch.where(mask, x, y),
        "sum": x.sum,
        "sum-0": lambda: x.sum(0),
        "sum-1": lambda: x.sum(1),
        "sum-2": lambda: x.sum(2),
        "amax-1": lambda: x.amax(1),
        "argmax-2": lambda: x.argmax(2),
        "softmax-1": lambda: x.softmax(1),
        "softmax-2": lambda: x.softmax(2),
        "transpose-01": lambda: x.transpose(0, 1).contiguous(),
        "transpose-12": lambda: x.transpose(1, 2).contiguous(),
        "cat": lambda: torch.cat([x, y], 2),
        "index-select": lambda: x.index_select(1, rows),
        "gather": lambda: x.gather(2, places),
        "matmul": lambda: x @ y.mT,
    }


def product_chain(a: torch.Tensor) -> None:
    y = torch.ones(4, 4)
    for _ in range(CHAIN_LINKS):
        y = y @ a
    y.sum().backward()


def median_ms(op: Callable[[], object], seconds: float) -> float:
    op()
    calls = max(1, int(seconds / 3 / timeit.timeit(op, number=1)))
    return 1e3 * statistics.median(timeit.repeat(op, number=calls, repeat=3)) / calls


def main() -> None:
    seconds = float(sys.argv[1])
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    times = {f"{name}/{size}": median_ms(op, seconds) for size in SIZES for name, op in ops(SIZES[size]).items()}
    a = torch.eye(4, requires_grad=True)
    print(json.dumps(times | {"product-chain/4x4": median_ms(lambda: product_chain(a), seconds) / CHAIN_LINKS}))


if __name__ == "__main__":
    main()
