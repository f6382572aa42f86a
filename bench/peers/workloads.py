"""The training workloads: their shapes, their batches and the least work that one step must do."""

import random
from dataclasses import dataclass, replace
from typing import Literal

PRECISIONS = ("fp32", "bf16")
LEARNING_RATE = 1e-4
PADDING = 0

# A multiply-add is two operations, done once going forward and twice going backward.
FLOPS_PER_MULTIPLY_ADD = 6
# AdamW reads a weight, its gradient and two moments, and writes all but the gradient, in fp32.
OPTIMIZER_BYTES_PER_PARAMETER = 28


@dataclass(frozen=True)
class Stack:
    """Token and position embeddings followed by transformer blocks; a pre-norm stack ends with a norm."""

    vocabulary: int
    width: int
    heads: int
    layers: int
    hidden: int
    positions: int
    dropout: float = 0.0  # On the attention weights and on each sublayer's output.
    activation: Literal["relu", "gelu", "gelu_tanh"] = "relu"
    norm_first: bool = False
    causal: bool = False
    cross_attention: bool = False

    @property
    def attentions(self) -> int:
        return 2 if self.cross_attention else 1

    @property
    def parameters(self) -> int:
        norm = 2 * self.width
        attention = 4 * (self.width + 1) * self.width + norm
        feed_forward = (self.width + 1) * self.hidden + (self.hidden + 1) * self.width + norm
        embeddings = (self.vocabulary + self.positions) * self.width
        return embeddings + self.layers * (self.attentions * attention + feed_forward) + self.norm_first * norm

    def multiply_adds(self, length: int, memory_length: int = 0) -> int:
        """For one sequence going forward. Scores that a mask hides are not useful work."""
        projections = (4 * length + 2 * (length + memory_length) * self.cross_attention) * self.width**2
        scores = (length * (length + 1) // 2 if self.causal else length**2) + length * memory_length
        return self.layers * (projections + 2 * scores * self.width + 2 * length * self.width * self.hidden)


@dataclass(frozen=True)
class Batch:
    """Token ids, and the labels of the scored rows, which count through `ids` flattened."""

    ids: list[list[int]]
    scored_rows: list[int]
    labels: list[int]


def random_batch(vocabulary: int, lengths: list[int], scored_every: int = 1) -> Batch:
    """Sequences of random tokens, padded to the longest. Padding is never scored."""
    draw, longest = random.Random(0), max(lengths)
    tokens = range(PADDING + 1, vocabulary)
    ids = [draw.choices(tokens, k=length) + [PADDING] * (longest - length) for length in lengths]
    real_rows = [sequence * longest + at for sequence, length in enumerate(lengths) for at in range(length)]
    scored_rows = real_rows[::scored_every]
    return Batch(ids, scored_rows, draw.choices(tokens, k=len(scored_rows)))


@dataclass(frozen=True)
class Translator:
    """An encoder, a decoder of the same size and an untied head."""

    encoder: Stack
    pairs: int
    # They have the mean (7) and the tail of Tatoeba's English-Spanish sentences.
    lengths: tuple[int, ...] = (3, 4, 4, 5, 5, 6, 6, 6, 7, 7, 7, 8, 9, 10, 11, 14)

    @property
    def decoder(self) -> Stack:
        return replace(self.encoder, causal=True, cross_attention=True)

    @property
    def source_lengths(self) -> list[int]:
        return [self.lengths[pair % len(self.lengths)] for pair in range(self.pairs)]

    @property
    def target_lengths(self) -> list[int]:
        return self.source_lengths[1:] + self.source_lengths[:1]

    @property
    def parameters(self) -> int:
        return self.encoder.parameters + self.decoder.parameters + (self.encoder.width + 1) * self.encoder.vocabulary

    @property
    def multiply_adds(self) -> int:
        head = self.encoder.width * self.encoder.vocabulary
        return sum(
            self.encoder.multiply_adds(source) + self.decoder.multiply_adds(target, source) + target * head
            for source, target in zip(self.source_lengths, self.target_lengths, strict=True)
        )

    def source_ids(self) -> list[list[int]]:
        return random_batch(self.encoder.vocabulary, self.source_lengths).ids

    def batch(self) -> Batch:
        return random_batch(self.encoder.vocabulary, self.target_lengths)


@dataclass(frozen=True)
class LanguageModel:
    """One stack over full-length sequences, whose token embedding is also its head."""

    stack: Stack
    sequences: int
    scored_every: int = 1

    @property
    def parameters(self) -> int:
        return self.stack.parameters

    @property
    def multiply_adds(self) -> int:
        head = len(self.batch().scored_rows) * self.stack.width * self.stack.vocabulary
        return self.sequences * self.stack.multiply_adds(self.stack.positions) + head

    def batch(self) -> Batch:
        return random_batch(self.stack.vocabulary, [self.stack.positions] * self.sequences, self.scored_every)


@dataclass(frozen=True)
class Gru:
    """An embedding, one GRU layer and an untied head."""

    vocabulary: int
    width: int
    hidden: int
    sequences: int
    length: int

    @property
    def matrix_entries(self) -> int:
        return (3 * (self.width + self.hidden) + self.vocabulary) * self.hidden

    @property
    def parameters(self) -> int:
        return self.vocabulary * self.width + self.matrix_entries + 6 * self.hidden + self.vocabulary

    @property
    def multiply_adds(self) -> int:
        return self.sequences * self.length * self.matrix_entries

    def batch(self) -> Batch:
        return random_batch(self.vocabulary, [self.length] * self.sequences)


Workload = Translator | LanguageModel | Gru


def translator(*, vocabulary: int, width: int, heads: int, layers: int, pairs: int) -> Translator:
    return Translator(Stack(vocabulary, width, heads, layers, hidden=2048, positions=32, dropout=0.1), pairs)


def gpt(
    *, vocabulary: int, width: int, heads: int, layers: int, batch: tuple[int, int], dropout: float = 0
) -> Workload:
    sequences, length = batch
    stack = Stack(vocabulary, width, heads, layers, 4 * width, length, dropout, "gelu_tanh")
    return LanguageModel(replace(stack, norm_first=True, causal=True), sequences)


TRANSLATE_SMALL = translator(vocabulary=10_000, width=128, heads=4, layers=2, pairs=32)
TRANSLATE_WIDE = translator(vocabulary=15_000, width=256, heads=8, layers=1, pairs=64)
BERT = Stack(30_522, width=128, heads=4, layers=2, hidden=512, positions=128, dropout=0.1, activation="gelu")

HEADLINE_WORKLOADS: dict[str, Workload] = {
    "translate-small": TRANSLATE_SMALL,
    "translate-wide": TRANSLATE_WIDE,
    "gpt-tiny": gpt(vocabulary=65, width=128, heads=4, layers=4, batch=(12, 64)),
    "gpt-small": gpt(vocabulary=65, width=384, heads=6, layers=6, batch=(8, 256), dropout=0.2),
    "gpt-long": gpt(vocabulary=256, width=256, heads=4, layers=2, batch=(1, 4096)),
    "gpt2": gpt(vocabulary=50_257, width=768, heads=12, layers=12, batch=(4, 64)),
    "bert-mlm": LanguageModel(BERT, sequences=16, scored_every=7),
    "gru": Gru(vocabulary=67, width=256, hidden=1024, sequences=64, length=100),
}

# These show how much of a lead comes from skipping padding. They stay out of the geometric mean.
VARIANTS: dict[str, Workload] = {
    "translate-small-unpadded": replace(TRANSLATE_SMALL, lengths=(7,)),
    "translate-wide-unpadded": replace(TRANSLATE_WIDE, lengths=(7,)),
}

WORKLOADS = HEADLINE_WORKLOADS | VARIANTS


def useful_gflop(workload: Workload) -> float:
    return FLOPS_PER_MULTIPLY_ADD * workload.multiply_adds / 1e9


def least_ms(flops: float, updates: float, precision: str, rates: dict[str, float]) -> float:
    """The time of products and of updates to single weights, both at the peak rates that `roofline` prints."""
    optimizer_bytes = OPTIMIZER_BYTES_PER_PARAMETER * updates
    return (flops / rates[f"{precision}_gflops"] + optimizer_bytes / rates["update_gbs"]) / 1e6


def limit_ms(workload: Workload, precision: str, rates: dict[str, float]) -> float:
    """That of one step."""
    return least_ms(1e9 * useful_gflop(workload), workload.parameters, precision, rates)
