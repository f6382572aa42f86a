"""Runs the examples on real models, and compares with what transformers gave. The argument is the examples' folder."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GPT2 = "distilbert/distilgpt2"


def run(program, *arguments, stdin="", status=0):
    result = subprocess.run([Path(sys.argv[1], program), *arguments], input=stdin, capture_output=True, text=True)
    assert result.returncode == status, f"{program} {arguments} gave status {result.returncode}: {result.stderr}"
    return result.stderr if status else result.stdout


def lines(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, **options).splitlines()]


def matches(actual, expected):
    """An object may have more keys. Of a vector, only the start is kept."""
    if isinstance(expected, dict):
        return all(matches(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        whole = len(actual) == len(expected) or isinstance(expected[0], float)
        return whole and all(map(matches, actual, expected))
    return abs(actual - expected) < 1e-4 if isinstance(expected, float) else actual == expected


def check_parity(size):
    cases = json.loads((Path(__file__).parents[1] / "fixtures/real_models.json").read_text())
    failures = []
    for name, case in cases.items():
        if size == "small" and not case["small"]:
            continue
        output = run(*case["command"], stdin=case["stdin"])
        same = matches(output if case["command"][0] == "generate" else json.loads(output), case["expected"])
        print(name, "matches" if same else f"gave {output[:2000]}, not {case['expected']}", flush=True)
        failures += [] if same else [name]
    assert not failures, failures


def check_generation():
    command = ("generate", "--model", GPT2, "--prompt", "The old lighthouse", "--max-new-tokens", "24")
    whole = run(*command)
    stop = whole[21:29]  # It starts and ends within words.
    assert run(*command, "--stop", "never said", "--stop", stop) == whole[: whole.index(stop)] + "\n"
    assert run(*command, "--stop", whole[-3:-1] + "?!") == whole
    assert stop not in run(*command, "--stop", stop, "--beams", "3")
    samples = [run(*command, "--top-p", "0.9", "--seed", seed) for seed in "112"]
    assert samples[0] == samples[1] != samples[2]
    assert run(*command, "--precision", "int8").split()[:2] == whole.split()[:2]
    assert "a prompt may have 1024 tokens" in run("generate", "--model", GPT2, "--prompt", "a " * 1100, status=1)
    assert "generating needs" in run("generate", "--model", MINILM, "--prompt", "a", status=1)


def check_long_texts():
    filler = "Nothing much happened on that day. " * 150
    (found,) = lines("predict", "--model", "dslim/bert-base-NER", stdin=f"Zoë Baird left. {filler}Then we saw Oslo.")
    assert [entity["text"] for entity in found["entities"]] == ["Zoë Baird", "Oslo"], found
    reader = ("predict", "--model", "distilbert/distilbert-base-cased-distilled-squad")
    assert lines(*reader, stdin=f"Who won the race?\t{filler}Ada won the race.")[0]["answer"] == "Ada"
    assert "a tab between" in run(*reader, stdin="Who?", status=1)
    assert [len(vector) for vector in lines("embed", "--model", MINILM, stdin=f"One.\r\n\n{filler}")] == [384] * 3
    # It reads 256 tokens, with its two marks: not the 128 of its tokenizer.json, nor the 512 of its config.
    cut = lines("embed", "--model", MINILM, stdin="\n".join("word " * count for count in (253, 254, 400)))
    shorter, longer = (max(abs(a - b) for a, b in zip(vector, cut[1], strict=True)) for vector in cut[::2])
    assert longer < 1e-6 < shorter, (shorter, longer)


def check_search(folder):
    passages = Path(folder, "passages.txt")
    passages.write_text("Dogs bark.\nThe bank raised its rates.\n\nA puppy yaps.\nInterest on loans went up.\n")
    command = ("search", "--model", MINILM, "--data", passages)
    for extra in ([], ["--reranker", "cross-encoder/ms-marco-MiniLM-L6-v2"]):
        (result,) = lines(*command, "--top", "2", *extra, stdin="What sound does a dog make?")
        assert [match["line"] for match in result["matches"]] == [1, 4], result
    groups = [sorted(member["line"] for member in group["members"]) for group in lines(*command, "--clusters", "2")]
    assert groups == [[1, 4], [2, 5]], groups


def check_attention(folder):
    page = Path(folder, "page.html")
    for model, group in ((MINILM, "encoder"), (GPT2, "decoder"), ("google-t5/t5-small", "cross")):
        run("attention", "--model", model, "--text", "A </script><script>alert(1)</script> cat", "--out", page)
        assert f'"name":"{group}"' in page.read_text() and "<script>alert" not in page.read_text()


if __name__ == "__main__":
    size = os.environ.get("HEED_TEST_MODELS")
    if size not in ("small", "all"):
        print("Skipped: set HEED_TEST_MODELS to small (2 GB of downloads) or all (12 GB).")
        sys.exit(SKIPPED)
    check_parity(size)
    check_generation()
    check_long_texts()
    with tempfile.TemporaryDirectory() as folder:
        check_search(folder)
        check_attention(folder)
