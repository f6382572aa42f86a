"""PyTorch on each op."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from peers.wide import Cases, Work

SIZES = {"small": (5, 7, 33), "medium": (11, 93, 187), "large": (23, 301, 709)}


def heads(tokens: Tensor) -> Tensor:
    return tokens[None, ..., :29]


def tables(shape: tuple[int, int, int]) -> tuple[list[Tensor], dict[str, Callable[[], Tensor]], dict[str, Work]]:
    """The leaves, the ops that have gradients, and the others."""
    x, y, row, column = (torch.randn(size) for size in (shape, shape, shape[2], (shape[1], 1)))
    x_again, positive, wide = x.clone(), torch.rand(shape) + 0.1, x.double()
    mask, none, allowed = x > 0, torch.zeros(shape, dtype=torch.bool), torch.rand(shape[1], shape[1]) < 0.9
    rows, places, labels = (
        torch.randint(shape[1], shape[1:2]),
        *(torch.randint(shape[2], s) for s in (shape, shape[:2])),
    )
    differentiable = {
        "add": lambda: x + y,
        "add-row": lambda: x + row,
        "subtract": lambda: x - y,
        "multiply-column": lambda: x * column,
        "divide": lambda: x / positive,
        "scale": lambda: x * 2,
        "negate": lambda: -x,
        "exp": lambda: x.exp(),
        "log": lambda: positive.log(),
        "sqrt": lambda: positive.sqrt(),
        "rsqrt": lambda: positive.rsqrt(),
        "pow": lambda: positive**1.7,
        "cube": lambda: x**3,
        "square": lambda: x.square(),
        "abs": lambda: x.abs(),
        "sin": lambda: x.sin(),
        "cos": lambda: x.cos(),
        "tanh": lambda: x.tanh(),
        "sigmoid": lambda: x.sigmoid(),
        "softplus": lambda: F.softplus(x),
        "floor": lambda: x.floor(),
        "ceil": lambda: x.ceil(),
        "round": lambda: x.round(),
        "clamp": lambda: x.clamp(-1, 1),
        "maximum": lambda: x.maximum(y),
        "minimum": lambda: x.minimum(y),
        "relu": lambda: x.relu(),
        "gelu": lambda: F.gelu(x),
        "gelu-tanh": lambda: F.gelu(x, approximate="tanh"),
        "silu": lambda: F.silu(x),
        "dropout": lambda: F.dropout(x, 0.2),
        "where": lambda: torch.where(mask, x, y),
        "masked-fill": lambda: x.masked_fill(mask, 0),
        "tril": lambda: x.tril(),
        "triu": lambda: x.triu(),
        "sum": lambda: x.sum(),
        "sum-0": lambda: x.sum(0),
        "sum-1": lambda: x.sum(1),
        "sum-2": lambda: x.sum(2),
        "sum-02": lambda: x.sum((0, 2)),
        "sum-transposed": lambda: x.mT.sum(1),
        "mean-2": lambda: x.mean(2),
        "var-2": lambda: x.var(2),
        "stddev-1": lambda: x.std(1),
        "amax-1": lambda: x.amax(1),
        "amin-2": lambda: x.amin(2),
        "logsumexp-2": lambda: x.logsumexp(2),
        "cumsum-1": lambda: x.cumsum(1),
        "cumsum-2": lambda: x.cumsum(2),
        "topk-5": lambda: x.topk(5).values,
        "topk-all": lambda: x.topk(x.size(2)).values,
        "softmax-1": lambda: x.softmax(1),
        "softmax-2": lambda: x.softmax(2),
        "log-softmax-0": lambda: x.log_softmax(0),
        "log-softmax-2": lambda: x.log_softmax(2),
        "layer-norm": lambda: F.layer_norm(x, row.shape, row, row),
        "rms-norm": lambda: F.rms_norm(x, row.shape, row),
        "clone": lambda: x.clone(),
        "views": lambda: x[:, 1:].unsqueeze(0).transpose(1, 2),
        "transpose-01": lambda: x.transpose(0, 1).contiguous(),
        "transpose-12": lambda: x.mT.contiguous(),
        "add-transposed": lambda: x.mT + y.mT,
        "every-other": lambda: x[..., ::2].clone(),
        "unfold": lambda: x.unfold(2, 5, 3).contiguous(),
        "flip-1": lambda: x.flip(1),
        "flip-2": lambda: x.flip(2),
        "roll": lambda: x.roll(3, 2),
        "cat": lambda: torch.cat([x, y], 2),
        "stack-last": lambda: torch.stack([x, y], 3),
        "index-select-1": lambda: x.index_select(1, rows),
        "index-select-2": lambda: x.index_select(2, places[0, 0]),
        "index-add": lambda: x.index_add(1, rows, y),
        "gather": lambda: x.gather(2, places),
        "scatter": lambda: x.scatter(2, places, y),
        "scatter-add": lambda: x.scatter_add(2, places, y),
        "embedding": lambda: F.embedding(labels, x.flatten(0, 1)),
        "matmul": lambda: x @ y.mT,
        "matrix-vector": lambda: x @ row,
        "vector-matrix": lambda: column.flatten() @ x,
        "linear": lambda: F.linear(x, y[0], column.flatten()),
        "einsum-batched": lambda: torch.einsum("brc,bsc->brs", x, y),
        "einsum-dots": lambda: torch.einsum("brc,brc->br", x, y),
        "attention": lambda: F.scaled_dot_product_attention(heads(x), heads(y), heads(y)),
        "attention-causal": lambda: F.scaled_dot_product_attention(heads(x), heads(y), heads(y), is_causal=True),
        "attention-masked": lambda: F.scaled_dot_product_attention(heads(x), heads(y), heads(y), allowed),
        "attention-weights": lambda: (heads(x) @ heads(y).mT / 29**0.5).softmax(-1),
        "cross-entropy": lambda: F.cross_entropy(x.flatten(0, 1), labels.flatten()),
        "linear-cross-entropy": lambda: F.cross_entropy(F.linear(x, y[0]).flatten(0, 1), rows.repeat(len(x))),
        "mse-loss": lambda: F.mse_loss(x, y),
        "l1-loss": lambda: F.l1_loss(x, y),
        "huber-loss": lambda: F.huber_loss(x, y),
        "binary-cross-entropy": lambda: F.binary_cross_entropy_with_logits(x, positive),
        "distillation": lambda: F.kl_div((x / 2).log_softmax(2), (y.detach() / 2).softmax(2), reduction="batchmean"),
    }
    others = {
        "compare": lambda: x > y,
        "not-and": lambda: ~mask & mask,
        "isnan": lambda: x.isnan(),
        "isfinite": lambda: x.isfinite(),
        "any": lambda: none.any().item(),
        "equal": lambda: torch.equal(x, x_again),
        "allclose": lambda: torch.allclose(x, x_again),
        "count": lambda: mask.sum(),
        "argmax-1": lambda: x.argmax(1),
        "argmin-2": lambda: x.argmin(2),
        "argmax": lambda: x.argmax(),
        "nonzero": lambda: mask.nonzero(),
        "one-hot": lambda: F.one_hot(labels, x.size(2)),
        "to-index": lambda: x.long(),
        "to-double": lambda: x.double(),
        "index-to-float": lambda: places.float(),
        "multiply-indices": lambda: places * places,
        "remainder": lambda: places % 7,
        "floor-divide": lambda: places // 7,
        "add-in-place": lambda: x.add_(y),
        "fill": lambda: x.fill_(1),
        "copy": lambda: x.copy_(y),
        "zeros": lambda: torch.zeros(shape),
        "arange": lambda: torch.arange(x.numel()),
        "linspace": lambda: torch.linspace(0, 1, x.numel()),
        "eye": lambda: torch.eye(x.size(2)),
        "rand": lambda: torch.rand(shape),
        "randn": lambda: torch.randn(shape),
        "randint": lambda: torch.randint(1000, shape),
        "randperm": lambda: torch.randperm(x.numel()),
        "double-exp": lambda: wide.exp(),
        "double-tanh": lambda: wide.tanh(),
        "double-softmax": lambda: wide.softmax(2),
        "double-matmul": lambda: wide @ wide.mT,
    }
    return [x, y, positive, row, column], differentiable, others


def forward(name: str, shape: tuple[int, int, int]) -> Work:
    _, differentiable, others = tables(shape)
    return others.get(name) or differentiable[name]


def with_backward(name: str, shape: tuple[int, int, int]) -> Work:
    leaves, differentiable, _ = tables(shape)
    for leaf in leaves:
        leaf.requires_grad_()
    op = differentiable[name]
    gradient = torch.randn(op().shape)

    def work() -> None:
        op().backward(gradient)
        for leaf in leaves:
            leaf.grad = None

    return work


def product_chain() -> Work:
    a = torch.eye(4, requires_grad=True)

    def work() -> None:
        y = torch.ones(4, 4)
        for _ in range(100):
            y = y @ a
        y.sum().backward()

    return work


def cases(_: Path) -> Cases:
    _leaves, differentiable, others = tables((1, 1, 1))
    for size, shape in SIZES.items():
        for name in [*differentiable, *others]:
            yield f"{name}/{size}", partial(forward, name, shape)
        for name in differentiable:
            yield f"{name}+backward/{size}", partial(with_backward, name, shape)
    yield "product-chain/4x4", product_chain
