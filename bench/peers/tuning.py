"""What transformers' Trainer and TRL do with the flags of `finetune` and `align`. The last line is a JSON object."""

import argparse
import json
import math
import statistics
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import datasets
import peft
import transformers as hf


class Stopwatch(hf.TrainerCallback):
    def __init__(self) -> None:
        self.ticks: list[float] = []

    def on_step_end(self, *_: object, **__: object) -> None:
        self.ticks.append(time.perf_counter())


def read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def recipe(flags: argparse.Namespace, rows: int) -> dict[str, Any]:
    """heed's, whose warm-up starts a step further on. Recomputing activations is off, since it only slows a CPU."""
    return {
        "output_dir": flags.out,
        "num_train_epochs": 1,
        "per_device_train_batch_size": flags.batch_size,
        "per_device_eval_batch_size": 1,
        "learning_rate": flags.lr,
        "weight_decay": 0.01,
        "warmup_steps": round(0.06 * math.ceil(rows / flags.batch_size)),
        "bf16": flags.precision == "bf16",
        "gradient_checkpointing": False,
        "use_cpu": True,
        "report_to": "none",
        "disable_tqdm": True,
    }


def classify(flags: argparse.Namespace) -> hf.Trainer:
    tokenizer = hf.AutoTokenizer.from_pretrained(flags.model)
    model = hf.AutoModelForSequenceClassification.from_pretrained(flags.model, num_labels=2)
    if flags.lora:
        targets = ["q_lin", "v_lin"] if model.config.model_type == "distilbert" else ["query", "value"]
        settings = peft.LoraConfig(task_type="SEQ_CLS", r=flags.lora, lora_alpha=2 * flags.lora, target_modules=targets)
        model = peft.get_peft_model(model, settings)
    sets = []
    for rows in (read(flags.data), read(flags.valid)):
        inputs = tokenizer([row["text"] for row in rows], truncation=True, max_length=512)
        sets.append(
            datasets.Dataset.from_dict({**inputs, "labels": [int(row["label"] in ("1", "pos")) for row in rows]})
        )
    arguments = hf.TrainingArguments(**recipe(flags, len(sets[0])), train_sampling_strategy="group_by_length")
    return hf.Trainer(model, arguments, train_dataset=sets[0], eval_dataset=sets[1], processing_class=tokenizer)


def align(flags: argparse.Namespace) -> hf.Trainer:
    import trl  # Only these two methods need it.

    # So that both sides see the same ids, the tokenizer is the file's own, and an answer ends at its end token.
    tokenizer = hf.PreTrainedTokenizerFast.from_pretrained(flags.model)

    def as_texts(path: Path) -> datasets.Dataset:
        rows = read(path)
        for row in rows:
            turns = [{"role": "user", "content": row["prompt"]}]
            row["prompt"] = tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        return datasets.Dataset.from_list(rows)

    trainer, config = (trl.SFTTrainer, trl.SFTConfig) if flags.method == "sft" else (trl.DPOTrainer, trl.DPOConfig)
    rows = as_texts(flags.data)
    arguments = config(
        **recipe(flags, len(rows)),
        max_length=512,
        train_sampling_strategy="sequential",
        save_strategy="no",
        model_init_kwargs={"dtype": "float32"},
    )
    return trainer(
        flags.model, args=arguments, train_dataset=rows, eval_dataset=as_texts(flags.valid), processing_class=tokenizer
    )


def useful_work(trainer: hf.Trainer, flags: argparse.Namespace) -> dict[str, float]:
    """The products with weights that the epoch needs: none for padding, and in the last feed-forward and the head, none
    for a token that nothing reads. Attention's own are left out."""
    tokens = read_tokens = 0
    for row in trainer.train_dataset:
        if flags.method == "dpo":
            answers = len(row["chosen_ids"]) + len(row["rejected_ids"])
            tokens, read_tokens = tokens + 2 * len(row["prompt_ids"]) + answers, read_tokens + answers
        else:
            tokens += len(row["input_ids"])
            read_tokens += sum(label != -100 for label in row["labels"]) if flags.method == "sft" else 1
    config, weights = trainer.model.config, dict(trainer.model.named_parameters())
    blocks = sum(weight.numel() for name, weight in weights.items() if ".layer" in name and weight.dim() == 2)
    hidden = getattr(config, "intermediate_size", None) or config.hidden_dim
    last = (2 if flags.method == "classify" else 3) * config.hidden_size * hidden
    head = 0 if flags.method == "classify" else config.hidden_size * config.vocab_size
    passes = (2 if flags.lora else 3) + (flags.method == "dpo")
    return {
        "flops": 2 * passes * (tokens * (blocks - last) + read_tokens * (last + head)),
        "updates": trainer.state.global_step
        * sum(weight.numel() for weight in weights.values() if weight.requires_grad),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=("classify", "sft", "dpo"))
    for name, kind in {"model": str, "data": Path, "valid": Path, "out": str, "precision": str, "lr": float}.items():
        parser.add_argument(f"--{name}", type=kind, required=True)
    for name in ("batch-size", "lora", "threads"):  # PyTorch takes its threads from the cores that it may use.
        parser.add_argument(f"--{name}", type=int)
    flags = parser.parse_args()

    start, stopwatch = time.perf_counter(), Stopwatch()
    trainer = classify(flags) if flags.method == "classify" else align(flags)
    trainer.add_callback(stopwatch)
    trainer.train()
    scores = trainer.evaluate()
    figures = {
        "ms": 1e3 * (time.perf_counter() - start),
        "step_ms": 1e3 * statistics.fmean(end - begin for begin, end in pairwise(stopwatch.ticks)),
        "val_loss": scores["eval_loss"],
        "val_accuracy": scores.get("eval_rewards/accuracies"),
    }
    print(json.dumps(figures | useful_work(trainer, flags)))


if __name__ == "__main__":
    main()
