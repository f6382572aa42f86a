"""Times one training step in PyTorch, with every fast path it has on a CPU.

Projections are merged, attention and AdamW are the fused ones, and the head sees the scored rows only.
"""

import os
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from peers import workloads
from peers.timing import peer_parser, print_time_and_exit
from peers.workloads import Batch, Gru, LanguageModel, Stack, Translator, Workload

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
}


def attend(shape: Stack, projections: tuple[Tensor, ...], visible: Tensor | None, causal: bool) -> Tensor:
    """Attention over queries, keys and values of [batch, length, width]."""
    query, key, value = (x.view(*x.shape[:2], shape.heads, -1).transpose(1, 2) for x in projections)
    mixed = functional.scaled_dot_product_attention(
        query, key, value, attn_mask=visible, dropout_p=shape.dropout, is_causal=causal
    )
    return mixed.transpose(1, 2).reshape(projections[0].shape)


class SelfAttention(nn.Module):
    def __init__(self, shape: Stack) -> None:
        super().__init__()
        self.shape = shape
        self.query_key_value = nn.Linear(shape.width, 3 * shape.width)
        self.output = nn.Linear(shape.width, shape.width)

    def forward(self, x: Tensor, visible: Tensor | None) -> Tensor:
        projections = self.query_key_value(x).split(self.shape.width, dim=-1)
        return self.output(attend(self.shape, projections, visible, self.shape.causal))


class CrossAttention(nn.Module):
    def __init__(self, shape: Stack) -> None:
        super().__init__()
        self.shape = shape
        self.query = nn.Linear(shape.width, shape.width)
        self.key_value = nn.Linear(shape.width, 2 * shape.width)
        self.output = nn.Linear(shape.width, shape.width)

    def forward(self, x: Tensor, memory: Tensor, visible: Tensor) -> Tensor:
        projections = (self.query(x), *self.key_value(memory).split(self.shape.width, dim=-1))
        return self.output(attend(self.shape, projections, visible, causal=False))


class FeedForward(nn.Module):
    def __init__(self, shape: Stack) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[shape.activation]
        self.expand = nn.Linear(shape.width, shape.hidden)
        self.contract = nn.Linear(shape.hidden, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        return self.contract(self.activation(self.expand(x)))


class Residual(nn.Module):
    """A sublayer with its norm, dropout and skip connection."""

    def __init__(self, shape: Stack, sublayer: Callable[[Stack], nn.Module]) -> None:
        super().__init__()
        self.shape = shape
        self.sublayer = sublayer(shape)
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, x: Tensor, *context: Tensor | None) -> Tensor:
        change = self.sublayer(self.norm(x) if self.shape.norm_first else x, *context)
        x = x + functional.dropout(change, self.shape.dropout)
        return x if self.shape.norm_first else self.norm(x)


class TransformerStack(nn.Module):
    def __init__(self, shape: Stack) -> None:
        super().__init__()

        def per_layer(sublayer: Callable[[Stack], nn.Module]) -> nn.ModuleList:
            return nn.ModuleList([Residual(shape, sublayer) for _ in range(shape.layers)])

        self.token_table = nn.Parameter(torch.normal(0, 0.02, (shape.vocabulary, shape.width)))
        self.position_table = nn.Parameter(torch.normal(0, 0.02, (shape.positions, shape.width)))
        self.self_attention = per_layer(SelfAttention)
        self.cross_attention = per_layer(CrossAttention) if shape.cross_attention else None
        self.feed_forward = per_layer(FeedForward)
        self.final_norm = nn.LayerNorm(shape.width) if shape.norm_first else nn.Identity()

    def forward(self, ids: Tensor, visible: Tensor | None = None, source: tuple[Tensor, ...] = ()) -> Tensor:
        """`source` is what a decoder attends to: the encoder's output and which of its keys are visible."""
        x = functional.embedding(ids, self.token_table) + self.position_table[: ids.shape[1]]
        for layer, self_attention in enumerate(self.self_attention):
            x = self_attention(x, visible)
            if self.cross_attention is not None:
                x = self.cross_attention[layer](x, *source)
            x = self.feed_forward[layer](x)
        return self.final_norm(x)


class Objective(nn.Module):
    """A model that holds its batch: calling it gives the loss."""

    def __init__(self, batch: Batch) -> None:
        super().__init__()
        self.ids = torch.tensor(batch.ids)
        self.scored_rows = torch.tensor(batch.scored_rows)
        self.labels = torch.tensor(batch.labels)

    def loss(self, hidden: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        rows = hidden.flatten(end_dim=1)
        if len(self.scored_rows) < len(rows):
            rows = rows[self.scored_rows]
        return functional.cross_entropy(functional.linear(rows, weight, bias), self.labels)


class TranslatorObjective(Objective):
    def __init__(self, workload: Translator) -> None:
        super().__init__(workload.batch())
        self.source_ids = torch.tensor(workload.source_ids())
        self.source_visible = (self.source_ids != workloads.PADDING).view(workload.pairs, 1, 1, -1)
        self.encoder = TransformerStack(workload.encoder)
        self.decoder = TransformerStack(workload.decoder)
        self.head = nn.Linear(workload.decoder.width, workload.decoder.vocabulary)

    def forward(self) -> Tensor:
        memory = self.encoder(self.source_ids, self.source_visible)
        hidden = self.decoder(self.ids, source=(memory, self.source_visible))
        return self.loss(hidden, self.head.weight, self.head.bias)


class LanguageModelObjective(Objective):
    def __init__(self, workload: LanguageModel) -> None:
        super().__init__(workload.batch())
        self.stack = TransformerStack(workload.stack)

    def forward(self) -> Tensor:
        return self.loss(self.stack(self.ids), self.stack.token_table)


class GruObjective(Objective):
    def __init__(self, workload: Gru) -> None:
        super().__init__(workload.batch())
        self.embedding = nn.Embedding(workload.vocabulary, workload.width)
        self.gru = nn.GRU(workload.width, workload.hidden, batch_first=True)
        self.head = nn.Linear(workload.hidden, workload.vocabulary)

    def forward(self) -> Tensor:
        states, _ = self.gru(self.embedding(self.ids))
        return self.loss(states, self.head.weight, self.head.bias)


def objective_of(workload: Workload) -> Objective:
    match workload:
        case Translator():
            return TranslatorObjective(workload)
        case LanguageModel():
            return LanguageModelObjective(workload)
        case Gru():
            return GruObjective(workload)


def main() -> None:
    parser = peer_parser(__doc__)
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    options = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.set_flush_denormal(True)  # Overfitting one batch makes tiny gradients, which would slow the products.
    objective = objective_of(workloads.WORKLOADS[options.workload])
    optimizer = torch.optim.AdamW(objective.parameters(), lr=workloads.LEARNING_RATE, fused=True)
    if options.compile:
        objective.compile()

    def step() -> None:
        with torch.autocast("cpu", dtype=torch.bfloat16, enabled=options.precision == "bf16"):
            loss = objective()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    print_time_and_exit(step, options.seconds)


if __name__ == "__main__":
    main()
