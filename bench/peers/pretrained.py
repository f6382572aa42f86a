"""What transformers gives in pretrained_group.py: a JSON line for each line of stdin, as the examples do."""

import json
import sys
from collections.abc import Iterator

import torch
import transformers


def embed(name: str, lines: list[str]) -> Iterator[object]:
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
    for first in range(0, len(lines), 32):
        inputs = tokenizer(lines[first : first + 32], padding=True, return_tensors="pt")
        sums = (model(**inputs)[0] * inputs.attention_mask[..., None]).sum(1)
        yield from torch.nn.functional.normalize(sums).tolist()


def predict(name: str, lines: list[str]) -> Iterator[object]:
    """The span of at most 30 tokens with the best sum of logits, over windows of 384 tokens that share 128."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(name)
    for question, context in (line.split("\t", 1) for line in lines):
        options = {"max_length": 384, "stride": 128, "truncation": "only_second", "return_overflowing_tokens": True}
        candidates = []
        for window in tokenizer(question, context, **options).encodings:
            starts, ends = (logits[0] for logits in model(torch.tensor([window.ids]))[:2])
            inside = torch.tensor([sequence == 1 for sequence in window.sequence_ids])
            sums = (starts[:, None] + ends).where((inside[:, None] & inside).triu().tril(29), -torch.inf)
            first, last = divmod(int(sums.argmax()), len(inside))
            candidates.append((float(sums.max()), context[window.offsets[first][0] : window.offsets[last][1]]))
        yield {"answer": max(candidates)[1]}


def generate(name: str, lines: list[str]) -> Iterator[object]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    yield tokenizer.decode(model.generate(**tokenizer(lines[0], return_tensors="pt"), max_new_tokens=1)[0, -1])


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    for result in {"embed": embed, "predict": predict, "generate": generate}[sys.argv[1]](
        sys.argv[2], sys.stdin.read().split("\n")
    ):
        print(json.dumps(result))
