"""Times one training step in JAX: loss, gradient and AdamW in a single jitted function that reuses its buffers."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import optax
from jax import Array
from jax import numpy as jnp
from jax.typing import DTypeLike

from peers import workloads
from peers.timing import peer_parser, print_time_and_exit
from peers.workloads import Gru, LanguageModel, Stack, Translator, Workload

Weights = dict[str, Array]
TrainingState = tuple[Weights, optax.OptState, Array]

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": jax.nn.relu,
    "gelu": partial(jax.nn.gelu, approximate=False),
    "gelu_tanh": partial(jax.nn.gelu, approximate=True),
}
HIDDEN_SCORE = -1e30


class Forward:
    """One forward pass, whose layers find their weights by name. Products take `dtype`; the rest is fp32."""

    def __init__(self, weights: Weights, key: Array, dtype: DTypeLike) -> None:
        self.weights = weights
        self.key = key
        self.dtype = dtype

    def weight(self, name: str, *shape: int, mean: float = 0, deviation: float = 0.02) -> Array:
        """Creates the weight if it is missing, so that tracing a first pass initialises the model."""
        if name not in self.weights:
            draw = np.random.default_rng(len(self.weights))
            with jax.ensure_compile_time_eval():
                self.weights[name] = jnp.asarray(mean + deviation * draw.standard_normal(shape, np.float32))
        return self.weights[name]

    def matmul(self, left: Array, right: Array) -> Array:
        return jnp.matmul(left.astype(self.dtype), right.astype(self.dtype), preferred_element_type=jnp.float32)

    def linear(self, name: str, x: Array, outputs: int, narrow_sums: bool = False) -> Array:
        """With `narrow_sums` the product's result stays in `dtype`."""
        rows, matrix = x.reshape(-1, x.shape[-1]), self.weight(f"{name}.matrix", x.shape[-1], outputs)
        product = rows.astype(self.dtype) @ matrix.astype(self.dtype) if narrow_sums else self.matmul(rows, matrix)
        return (product + self.weight(f"{name}.bias", outputs, deviation=0)).reshape(*x.shape[:-1], outputs)

    def layer_norm(self, name: str, x: Array) -> Array:
        scale = self.weight(f"{name}.scale", x.shape[-1], mean=1, deviation=0)
        shift = self.weight(f"{name}.shift", x.shape[-1], deviation=0)
        centered = x - x.mean(axis=-1, keepdims=True)
        return shift + scale * (centered * jax.lax.rsqrt(jnp.square(centered).mean(axis=-1, keepdims=True) + 1e-5))

    def dropout(self, x: Array, probability: float) -> Array:
        if probability == 0:
            return x
        self.key, key = jax.random.split(self.key)
        return x * jax.random.bernoulli(key, 1 - probability, x.shape) / (1 - probability)

    def attention(self, name: str, x: Array, shape: Stack, visible: Array | None, memory: Array | None = None) -> Array:
        def by_head(projection: Array) -> Array:
            return projection.reshape(len(x), -1, shape.heads, head_size).transpose(0, 2, 1, 3)

        head_size = shape.width // shape.heads
        query = by_head(self.linear(f"{name}.query", x, shape.width)) * head_size**-0.5
        key_value = self.linear(f"{name}.key_value", x if memory is None else memory, 2 * shape.width)
        key, value = map(by_head, jnp.split(key_value, 2, axis=-1))
        scores = self.matmul(query, key.mT)
        if visible is not None:
            scores = jnp.where(visible, scores, HIDDEN_SCORE)
        mixed = self.matmul(self.dropout(jax.nn.softmax(scores), shape.dropout), value)
        return self.linear(f"{name}.output", mixed.transpose(0, 2, 1, 3).reshape(x.shape), shape.width)

    def feed_forward(self, name: str, x: Array, shape: Stack) -> Array:
        expanded = ACTIVATIONS[shape.activation](self.linear(f"{name}.expand", x, shape.hidden))
        return self.linear(f"{name}.contract", expanded, shape.width)

    def residual(self, name: str, x: Array, shape: Stack, sublayer: Callable[..., Array], *context: object) -> Array:
        change = sublayer(name, self.layer_norm(name, x) if shape.norm_first else x, shape, *context)
        x = x + self.dropout(change, shape.dropout)
        return x if shape.norm_first else self.layer_norm(name, x)

    def stack(
        self, name: str, ids: np.ndarray, shape: Stack, visible: Array | None = None, source: tuple[Array, ...] = ()
    ) -> Array:
        """`source` is what a decoder attends to: which of the encoder's keys are visible, and its output."""
        length = ids.shape[1]
        if shape.causal:
            visible = jnp.tri(length, dtype=bool)
        x = self.weight(f"{name}.tokens", shape.vocabulary, shape.width)[ids]
        x += self.weight(f"{name}.positions", shape.positions, shape.width)[:length]
        for layer in range(shape.layers):
            x = self.residual(f"{name}.{layer}.self", x, shape, self.attention, visible)
            if shape.cross_attention:
                x = self.residual(f"{name}.{layer}.cross", x, shape, self.attention, *source)
            x = self.residual(f"{name}.{layer}.feed_forward", x, shape, self.feed_forward)
        return self.layer_norm(name, x) if shape.norm_first else x


def translator_logits(forward: Forward, workload: Translator) -> Array:
    batch, source_ids = workload.batch(), np.array(workload.source_ids())
    visible = jnp.asarray(source_ids != workloads.PADDING).reshape(workload.pairs, 1, 1, -1)
    memory = forward.stack("encoder", source_ids, workload.encoder, visible)
    hidden = forward.stack("decoder", np.array(batch.ids), workload.decoder, source=(visible, memory))
    return forward.linear(
        "head", jax.lax.collapse(hidden, 0, 2)[np.array(batch.scored_rows)], workload.decoder.vocabulary
    )


def language_model_logits(forward: Forward, workload: LanguageModel) -> Array:
    hidden = forward.stack("stack", np.array(workload.batch().ids), workload.stack)
    return forward.matmul(jax.lax.collapse(hidden, 0, 2)[:: workload.scored_every], forward.weights["stack.tokens"].T)


def gru_logits(forward: Forward, workload: Gru) -> Array:
    """The rows come time first, as `scan` makes them; the labels are random, so their order is free."""
    linear = partial(forward.linear, narrow_sums=True)

    def advance(state: Array, from_input: Array) -> tuple[Array, Array]:
        input_reset, input_update, input_new = jnp.split(from_input, 3, axis=1)
        state_reset, state_update, state_new = jnp.split(linear("state", state, 3 * workload.hidden), 3, axis=1)
        reset, update = jax.nn.sigmoid(input_reset + state_reset), jax.nn.sigmoid(input_update + state_update)
        state = (1 - update) * jnp.tanh(input_new + reset * state_new) + update * state
        return state, state

    embedded = forward.weight("tokens", workload.vocabulary, workload.width)[np.array(workload.batch().ids).T]
    first_state = jnp.zeros((workload.sequences, workload.hidden))
    _, states = jax.lax.scan(advance, first_state, linear("input", embedded, 3 * workload.hidden))
    return linear("head", jax.lax.collapse(states, 0, 2), workload.vocabulary)


def loss_of(workload: Workload, dtype: DTypeLike, weights: Weights, key: Array) -> Array:
    forward = Forward(weights, key, dtype)
    match workload:
        case Translator():
            logits = translator_logits(forward, workload)
        case LanguageModel():
            logits = language_model_logits(forward, workload)
        case Gru():
            logits = gru_logits(forward, workload)
    return jnp.mean(optax.softmax_cross_entropy_with_integer_labels(logits, np.array(workload.batch().labels)))


def main() -> None:
    options = peer_parser(__doc__).parse_args()
    dtype = jnp.bfloat16 if options.precision == "bf16" else jnp.float32
    loss = partial(loss_of, workloads.WORKLOADS[options.workload], dtype)
    optimizer = optax.adamw(workloads.LEARNING_RATE)

    weights: Weights = {}
    jax.eval_shape(partial(loss, weights), jax.random.key(0))
    state: TrainingState = (weights, optimizer.init(weights), jax.random.key(0))

    @partial(jax.jit, donate_argnums=0)
    def advance(state: TrainingState) -> TrainingState:
        weights, moments, key = state
        next_key, dropout_key = jax.random.split(key)
        changes, moments = optimizer.update(jax.grad(loss)(weights, dropout_key), moments, weights)
        return optax.apply_updates(weights, changes), moments, next_key

    def step() -> None:
        nonlocal state
        state = jax.block_until_ready(advance(state))

    print_time_and_exit(step, options.seconds)


if __name__ == "__main__":
    main()
