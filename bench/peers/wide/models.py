"""transformers on each family and each way to decode. Run as a program, this writes the models for both sides."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers as hf

from peers.wide import Cases, Work, sync

MASKED, CAUSAL, SEQ2SEQ = hf.AutoModelForMaskedLM, hf.AutoModelForCausalLM, hf.AutoModelForSeq2SeqLM
FEED_FORWARD = {"intermediate_size": 1100}
GROUPED = {**FEED_FORWARD, "num_key_value_heads": 2}
DISENTANGLED = {"relative_attention": True, "pos_att_type": "p2c|c2p", "position_buckets": 64, "share_att_key": True}
BART = {"encoder_ffn_dim": 1100, "decoder_ffn_dim": 1100, "decoder_layers": 3, "decoder_attention_heads": 6}
FAMILIES: dict[str, tuple[Any, dict[str, Any]]] = {
    "bert": (MASKED, FEED_FORWARD),
    "roberta": (MASKED, FEED_FORWARD),
    "distilbert": (MASKED, {"hidden_dim": 1100}),
    "albert": (MASKED, FEED_FORWARD),
    "electra": (MASKED, FEED_FORWARD),
    "deberta-v2": (MASKED, FEED_FORWARD | DISENTANGLED),
    "gpt2": (CAUSAL, {"n_inner": 1100}),
    "llama": (CAUSAL, GROUPED),
    "mistral": (CAUSAL, {**GROUPED, "sliding_window": 50}),
    "t5": (SEQ2SEQ, {"d_ff": 1100, "d_kv": 52, "num_decoder_layers": 3, "decoder_start_token_id": 0}),
    "bart": (SEQ2SEQ, {**BART, "forced_eos_token_id": None}),
}
SAMPLE = {"do_sample": True, "temperature": 0.9, "top_k": 0}
DECODINGS: dict[str, dict[str, Any]] = {
    **{f"{family}-greedy": {} for family in ("gpt2", "llama", "mistral", "t5", "bart")},
    **{f"{family}-beams": {"num_beams": 3} for family in ("gpt2", "llama", "mistral", "t5", "bart")},
    "gpt2-sample": SAMPLE,
    "gpt2-top-k": SAMPLE | {"top_k": 37},
    "gpt2-top-p": SAMPLE | {"top_p": 0.93},
    "gpt2-penalties": {"repetition_penalty": 1.3, "no_repeat_ngram_size": 3},
    **{f"llama-greedy-{weights}": {} for weights in ("bf16", "int8", "int4")},  # The peer stays in fp32.
}


def load(folder: Path) -> Any:  # noqa: ANN401
    return FAMILIES[folder.name][0].from_pretrained(folder)


def call(model: Any, ids: torch.Tensor, **more: object) -> Any:  # noqa: ANN401
    return model(ids, **more, **({"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}))


def first_result(folder: Path) -> Work:
    return torch.no_grad()(lambda: call(load(folder), torch.full((1, 3), 5)))


def save(folder: Path) -> Work:
    model, target = load(folder), folder.with_name("saved by the peer")

    def work() -> None:
        model.save_pretrained(target)
        sync(target / "model.safetensors")

    return work


def forward(folder: Path, ids: torch.Tensor) -> Work:
    return torch.inference_mode()(partial(call, load(folder), ids))


def with_backward(folder: Path, ids: torch.Tensor) -> Work:
    model = load(folder).train()
    return lambda: (call(model, ids, labels=ids).loss.backward(), model.zero_grad())


def decode(folder: Path, ids: torch.Tensor, new_tokens: int, options: dict[str, Any]) -> Work:
    lengths = {"max_new_tokens": new_tokens, "eos_token_id": None}
    return partial(load(folder).generate, ids, attention_mask=torch.ones_like(ids), **lengths, **options)


def cases(inputs: Path) -> Cases:
    for family in FAMILIES:
        yield f"{family}-load/large", partial(first_result, inputs / family)
        yield f"{family}-save/large", partial(save, inputs / family)
        for size, shape in ("small", (1, 9)), ("large", (5, 141)):
            yield f"{family}/{size}", partial(forward, inputs / family, torch.randint(5, 1000, shape))
            yield f"{family}+backward/{size}", partial(with_backward, inputs / family, torch.randint(5, 1000, shape))
    for size, shape, new_tokens in ("small", (1, 5), 9), ("large", (7, 61), 37):
        for name, options in DECODINGS.items():
            folder = inputs / name.split("-")[0]
            yield f"{name}/{size}", partial(decode, folder, torch.randint(5, 1000, shape), new_tokens, options)


if __name__ == "__main__":
    for kind, (auto, settings) in FAMILIES.items():
        sizes = {"vocab_size": 21_013, "hidden_size": 312, "num_attention_heads": 6, "num_hidden_layers": 3}
        auto.from_config(hf.AutoConfig.for_model(kind, **sizes, **settings)).save_pretrained(Path(sys.argv[1], kind))
