"""transformers on the work of each example, from loading to saving. Python's start and its imports are not timed."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import tokenizers
import torch
import transformers as hf
from wide_examples import BATCH, ENTAILMENT, GPT2, MINILM, PREDICTORS, PROSE, SIZES, SMOL, TOPICS, sentences

from peers import pretrained
from peers.wide import Cases, Work, sync

TRANSLATOR = {"layers": 2, "attention_heads": 4, "ffn_dim": 512}
PIPELINES = {"classify": "text-classification", "tag": "token-classification", "fill-mask": "fill-mask"}


def tokenize(text: Path) -> object:
    return [json.dumps(ids) for ids in hf.AutoTokenizer.from_pretrained(GPT2)(text.read_text().splitlines()).input_ids]


def generate(count: int, pattern: str | None = None) -> object:
    """transformers has no grammars, but for a pattern of one class it is enough to suppress the other tokens."""
    tokenizer, model = hf.AutoTokenizer.from_pretrained(GPT2), hf.AutoModelForCausalLM.from_pretrained(GPT2)
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))]) if pattern else []
    banned = [token for token, text in enumerate(texts) if pattern and not re.fullmatch(pattern, text)]
    prompt = tokenizer("The ferry left", return_tensors="pt")
    return tokenizer.decode(model.generate(**prompt, max_new_tokens=count, suppress_tokens=banned or None)[0])


def zero_shot(lines: list[str]) -> object:
    return hf.pipeline("zero-shot-classification", ENTAILMENT)(lines, TOPICS, batch_size=16)


def search(passages: list[str], queries: list[str]) -> object:
    vectors = torch.tensor(list(pretrained.embed(MINILM, [text[:1500] for text in passages] + queries)))
    return (vectors[len(passages) :] @ vectors[: len(passages)].T).topk(5)


def attention(count: int, page: Path) -> None:
    tokenizer = hf.AutoTokenizer.from_pretrained(MINILM)
    model = hf.AutoModel.from_pretrained(MINILM, attn_implementation="eager")
    weights = model(**tokenizer("word " * count, return_tensors="pt"), output_attentions=True).attentions
    page.write_bytes(torch.cat(weights).numpy())


def chat(count: int) -> None:
    tokenizer = hf.AutoTokenizer.from_pretrained(SMOL)
    model, messages = hf.AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32), []
    for line in "Tell me a long story.", "Go on.":
        messages.append({"role": "user", "content": line})
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        answer = model.generate(**prompt, max_new_tokens=count)[0, prompt.input_ids.size(1) :]
        messages.append({"role": "assistant", "content": tokenizer.decode(answer, skip_special_tokens=True)})


def predict(task: str, lines: list[str]) -> object:
    if task == "answer":
        return list(pretrained.predict(PREDICTORS[task], lines))
    return hf.pipeline(PIPELINES[task], PREDICTORS[task])(lines, batch_size=16)


def train(model: Any, batch: Callable[[Any], Any], examples: Any, held_out: Any, steps: int, folder: Path) -> None:  # noqa: ANN401
    """A plain loop, which is quicker than Trainer. As heed does, it validates, and syncs a checkpoint and the model."""

    def batches(rows: Any) -> Iterable[Any]:  # noqa: ANN401
        return (batch(rows[first : first + BATCH]) for first in range(0, len(rows), BATCH))

    optimizer = torch.optim.AdamW(model.train().parameters(), fused=True)
    with torch.enable_grad():
        for each in batches(examples[: steps * BATCH]):
            model(**each).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()
    sum(model.eval()(**each).loss for each in batches(held_out))
    model.save_pretrained(folder)
    torch.save([model.state_dict(), optimizer.state_dict()], folder / "checkpoint.pt")
    for name in "model.safetensors", "checkpoint.pt":
        sync(folder / name)


def windows(ids: list[int], length: int) -> torch.Tensor:
    return torch.tensor(ids).unfold(0, length, length)


def language_model(inputs: Path, steps: int) -> None:
    texts = [(inputs / size / "text.txt").read_text() for size in ("large", "small")]
    ids = {character: number for number, character in enumerate(set(texts[0]))}
    model = hf.GPT2LMHeadModel(hf.GPT2Config(vocab_size=len(ids), n_positions=64, n_embd=128, n_layer=4, n_head=4))
    training, held_out = (windows([ids[character] for character in text], 64) for text in texts)
    train(model, lambda rows: {"input_ids": rows, "labels": rows}, training, held_out, steps, inputs / "peer's run")
    model.generate(held_out[:1, :1], max_new_tokens=50, do_sample=True)


def pretrain(inputs: Path, steps: int) -> None:
    def masked(rows: torch.Tensor) -> dict[str, torch.Tensor]:
        hidden = torch.rand(rows.shape) < 0.15
        return {"input_ids": rows.masked_fill(hidden, 4), "labels": rows.masked_fill(~hidden, -100)}

    texts = [(inputs / size / "text.txt").read_text().splitlines() for size in ("large", "small")]
    tokenizer = tokenizers.BertWordPieceTokenizer()
    tokenizer.train_from_iterator(texts[0], 8000, show_progress=False)
    training, held_out = (windows([i for each in tokenizer.encode_batch(t) for i in each.ids], 77) for t in texts)
    sizes = {"hidden_size": 192, "num_hidden_layers": 2, "num_attention_heads": 3, "intermediate_size": 768}
    model = hf.BertForMaskedLM(hf.BertConfig(vocab_size=8000, **sizes))
    train(model, masked, training, held_out, steps, inputs / "peer's run")


def finetune(inputs: Path, steps: int) -> None:
    tables = [pd.read_csv(inputs / size / "table.csv") for size in ("large", "small")]
    labels, tokenizer = sorted(set(tables[0].label)), hf.AutoTokenizer.from_pretrained(MINILM)
    model = hf.AutoModelForSequenceClassification.from_pretrained(MINILM, num_labels=len(labels))
    training, held_out = (
        [
            {"input_ids": ids, "labels": labels.index(label)}
            for ids, label in zip(
                tokenizer(list(table.text), truncation=True, max_length=77).input_ids, table.label, strict=True
            )
        ]
        for table in tables
    )
    train(model, partial(tokenizer.pad, return_tensors="pt"), training, held_out, steps, inputs / "peer's run")


def align(inputs: Path, steps: int) -> None:
    def encode(row: dict[str, str]) -> dict[str, list[int]]:
        prompt, answer = tokenizer([f"User: {row['prompt']}\n\nAssistant:", " " + row["completion"]]).input_ids
        return {"input_ids": prompt + answer, "labels": [-100] * len(prompt) + answer}

    tokenizer = hf.AutoTokenizer.from_pretrained(GPT2, pad_token="<|endoftext|>")
    training, held_out = (
        [encode(json.loads(line)) for line in (inputs / size / "answers.jsonl").open()] for size in ("large", "small")
    )
    model = hf.AutoModelForCausalLM.from_pretrained(GPT2)
    train(model, hf.DataCollatorForSeq2Seq(tokenizer), training, held_out, steps, inputs / "peer's run")


def translate(inputs: Path, steps: int) -> None:
    """It leaves out the test, in which heed translates 2,000 sentences."""

    def encode(pairs: list[list[str]]) -> list[dict[str, list[int]]]:
        sources, targets = (bpe.encode_batch(side) for side in zip(*pairs, strict=True))
        return [
            {"input_ids": source.ids, "labels": target.ids} for source, target in zip(sources, targets, strict=True)
        ]

    sets = [
        [line.split("\t") for line in (inputs / size / "pairs.txt").read_text().splitlines()]
        for size in ("large", "small")
    ]
    bpe = tokenizers.ByteLevelBPETokenizer()
    bpe.train_from_iterator((text for pair in sets[0] for text in pair), 10_000, show_progress=False)
    stacks = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in TRANSLATOR.items()}
    model = hf.BartForConditionalGeneration(hf.BartConfig(vocab_size=10_000, d_model=128, **stacks))
    collate = hf.DataCollatorForSeq2Seq(hf.AutoTokenizer.from_pretrained(MINILM))  # Only its padding is used.
    train(model, collate, encode(sets[0]), encode(sets[1]), steps, inputs / "peer's run")


def cases(inputs: Path) -> Cases:
    torch.set_grad_enabled(False)
    for size, (count, steps) in SIZES.items():
        lines = sentences(inputs, count)
        works: dict[str, Work] = {
            "tokenize": partial(tokenize, inputs / size / "text.txt"),
            "generate": partial(generate, count),
            "generate-regex": partial(generate, count, PROSE),
            "predict-zero-shot": partial(zero_shot, sentences(inputs, steps)),
            "embed": partial(lambda texts: json.dumps(list(pretrained.embed(MINILM, texts))), lines),
            "search": partial(search, (inputs / "small/text.txt").read_text().splitlines(), lines),
            "attention": partial(attention, count, inputs / "weights.bin"),
            "chat": partial(chat, count),
            **{f"predict-{task}": partial(predict, task, sentences(inputs, count, task)) for task in PREDICTORS},
            **{
                trainer.__name__: partial(trainer, inputs, steps)
                for trainer in (language_model, pretrain, finetune, align, translate)
            },
        }
        for name in works:
            yield f"{name}/{size}", partial(works.__getitem__, name)
