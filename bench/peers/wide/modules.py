"""PyTorch on each layer, and on what is done to a whole model."""

import copy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from peers.wide import Cases, Work, sync

SIZES = {"small": (1, 11, 42, 3), "large": (13, 157, 330, 6)}


def run_layer(
    make: Callable[[], nn.Module], call: Callable[[Any, Tensor], Tensor], shape: tuple[int, ...], learns: bool
) -> Work:
    layer, x = make().train(learns), torch.randn(shape, requires_grad=learns)
    if not learns:
        return torch.inference_mode()(lambda: call(layer, x))
    leaves, gradient = [x, *layer.parameters()], torch.randn(call(layer, x).shape)

    def work() -> None:
        call(layer, x).backward(gradient)
        for leaf in leaves:
            leaf.grad = None

    return work


def save(model: nn.Module, file: Path) -> None:
    safetensors.torch.save_file(model.state_dict(), file)
    sync(file)


def cases_of(size: str, file: Path) -> Cases:
    batch, length, width, heads = SIZES[size]
    hidden, ids = 3 * width + 5, torch.randint(5003, (batch, length))
    padding = torch.arange(length) >= length - torch.arange(batch)[:, None] * length // (2 * batch)
    causal = nn.Transformer.generate_square_subsequent_mask(length)
    transformer = partial(nn.Transformer, width, heads, 2, 2, hidden, batch_first=True)
    attention = partial(nn.MultiheadAttention, width, heads, batch_first=True)
    recurrent = {"input_size": width, "hidden_size": width + 3, "batch_first": True}
    plain, output = (lambda layer, x: layer(x)), (lambda layer, x: layer(x)[0])
    layers: dict[str, tuple[Callable[[], nn.Module], Callable[[Any, Tensor], Tensor]]] = {
        "Linear": (lambda: nn.Linear(width, 2 * width + 1), plain),
        "LayerNorm": (lambda: nn.LayerNorm(width), plain),
        "RMSNorm": (lambda: nn.RMSNorm(width), plain),
        "Embedding": (lambda: nn.Embedding(5003, width), lambda layer, _: layer(ids)),
        "PositionalEmbedding": (lambda: nn.Embedding(length, width), lambda layer, x: x + layer(torch.arange(length))),
        "FeedForward": (lambda: nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)), plain),
        "Sequential": (
            lambda: nn.Sequential(nn.Linear(width, 50), nn.GELU(), nn.Dropout(0.1), nn.Linear(50, 3)),
            plain,
        ),
        "MultiheadAttention": (attention, lambda layer, x: layer(x, x, x, need_weights=False)[0]),
        "MultiheadAttention-weights": (attention, lambda layer, x: layer(x, x, x, average_attn_weights=False)[1]),
        "TransformerEncoder": (lambda: transformer().encoder, plain),
        "TransformerEncoder-padded": (lambda: transformer().encoder, lambda layer, x: layer(x, None, padding)),
        "Transformer": (transformer, lambda layer, x: layer(x, x, tgt_mask=causal, tgt_is_causal=True)),
        "GRU": (lambda: nn.GRU(**recurrent), output),
        "LSTM": (lambda: nn.LSTM(**recurrent), output),
        "LSTM-bidirectional": (lambda: nn.LSTM(**recurrent, num_layers=2, bidirectional=True), output),
    }
    for name, (make, call) in layers.items():
        for suffix in "", "+backward":
            yield f"{name}{suffix}/{size}", partial(run_layer, make, call, (batch, length, width), bool(suffix))

    model = transformer()
    weights = list(model.parameters())
    for weight in weights:
        weight.grad = 2 * weight.detach()
    save(model, file)
    rows = TensorDataset(torch.randn(1000, width), torch.arange(1000))
    upkeep = {
        "initialise": transformer,
        "clone": partial(copy.deepcopy, transformer()),
        "save": partial(save, model, file),
        "load": lambda: model.load_state_dict(safetensors.torch.load_file(file)),
        "SGD": torch.optim.SGD(weights, momentum=0.9, fused=True).step,
        "Adam": torch.optim.Adam(weights, fused=True).step,
        "AdamW": torch.optim.AdamW(weights, fused=True).step,
        "clip_grad_norm": partial(nn.utils.clip_grad_norm_, weights, 1),
        "tensor_batches": lambda: list(DataLoader(rows, batch, shuffle=True)),
    }
    for name in upkeep:
        yield f"{name}/{size}", partial(upkeep.__getitem__, name)


def cases(inputs: Path) -> Cases:
    for size in SIZES:
        yield from cases_of(size, inputs / "weights.safetensors")
