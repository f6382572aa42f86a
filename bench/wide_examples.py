"""The commands that `compare.py wide` times from start to exit. peers/wide/examples.py does the same work."""

from pathlib import Path

GPT2, SMOL = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM, SENTIMENT = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
)
PREDICTORS = {
    "classify": SENTIMENT,
    "tag": "dslim/bert-base-NER",
    "fill-mask": "distilbert/distilbert-base-uncased",
    "answer": "distilbert/distilbert-base-cased-distilled-squad",
}
ENTAILMENT, TOPICS = "facebook/bart-large-mnli", ["travel", "food", "family"]
PROSE = "[a-zA-Z ,.]+"  # With a "~" after it, which the model avoids, it runs to the last token.
SIZES = {"small": (3, 2), "large": (61, 13)}  # Lines or tokens, and steps.
BATCH = 5


def sentences(inputs: Path, count: int, task: str = "") -> list[str]:
    pairs = (inputs / "large/pairs.txt").read_text().splitlines()[::-97][:count]
    form = {"fill-mask": "{} It is [MASK].", "answer": "Who is it about?\t{}"}.get(task, "{}")
    return [form.format(pair.split("\t")[0]) for pair in pairs]


def commands(inputs: Path) -> dict[str, tuple[list[object], str]]:
    """Each case's arguments and stdin. Trainers validate on the small files, and save."""
    table: dict[str, tuple[list[object], str]] = {}
    for size, (count, steps) in SIZES.items():
        text = inputs / size / "text.txt"
        lines = "\n".join(sentences(inputs, count))

        def train(name: str, steps: int = steps) -> list[object]:
            files = ["--data", inputs / "large" / name, "--valid", inputs / "small" / name, "--out", inputs / "run"]
            return [*files, "--overwrite", "--steps", steps, "--batch-size", BATCH]

        generate = ["generate", "--model", GPT2, "--prompt", "The ferry left", "--max-new-tokens", count]
        of_size: dict[str, tuple[list[object], str]] = {
            "tokenize": (["tokenize", "--model", GPT2], text.read_text()),
            "generate": (generate, ""),
            "generate-regex": ([*generate, "--regex", PROSE + "~"], ""),
            "predict-zero-shot": (
                ["predict", "--model", ENTAILMENT, "--labels", ",".join(TOPICS)],
                "\n".join(sentences(inputs, steps)),
            ),
            "embed": (["embed", "--model", MINILM], lines),
            "search": (["search", "--model", MINILM, "--data", inputs / "small/text.txt"], lines),
            "attention": (
                ["attention", "--model", MINILM, "--text", "word " * count, "--out", inputs / "page.html"],
                "",
            ),
            "chat": (["chat", "--model", SMOL, "--max-new-tokens", count], "Tell me a long story.\nGo on."),
            **{
                f"predict-{task}": (["predict", "--model", model], "\n".join(sentences(inputs, count, task)))
                for task, model in PREDICTORS.items()
            },
            "language_model": (["language_model", *train("text.txt"), "--max-new-tokens", 50], ""),
            "translate": (["translate", "train", *train("pairs.txt")], ""),
            "align": (["align", "sft", "--model", GPT2, *train("answers.jsonl")], ""),
            "pretrain": (
                ["pretrain", "--objective", "mlm", *train("text.txt"), "--width", 192, "--max-length", 77],
                "",
            ),
            "finetune": (["finetune", "--model", MINILM, *train("table.csv"), "--max-length", 77], ""),
        }
        table |= {f"{name}/{size}": command for name, command in of_size.items()}
    return table
