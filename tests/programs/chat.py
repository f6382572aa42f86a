"""Runs chat, prompting and constrained generation. The argument is the examples' folder.

The model is a tiny one with random weights, which writes any bytes at all. HEED_TEST_MODELS adds SmolLM2.
"""

import json
import os
import pty
import random
import re
import select
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.argv[1]).resolve()
TINY = ("--model", "tiny", "--threads", "1")
CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def make_tiny_model():
    """A Llama of one layer. Its end mark scores 0, so greedy replies run on."""
    width, vocabulary, draw = 8, 330, random.Random(0)
    layer = "model.layers.0."
    shapes = {name: [vocabulary, width] for name in ("model.embed_tokens", "lm_head")}
    shapes |= {f"{layer}self_attn.{name}_proj": [width, width] for name in "qkvo"}
    shapes |= {f"{layer}mlp.{name}_proj": [width, width] for name in ("gate", "up", "down")}
    shapes |= {name: [width] for name in ("model.norm", layer + "input_layernorm", layer + "post_attention_layernorm")}
    header, data = {}, b""
    for name, shape in shapes.items():
        values = [draw.gauss(0, 1) for _ in range(shape[0] * (width if len(shape) == 2 else 1))]
        if name == "lm_head":
            values[: 4 * width] = [0] * 4 * width
        offsets = [len(data), len(data) + 4 * len(values)]
        header[name + ".weight"] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += struct.pack(f"<{len(values)}f", *values)
    text = json.dumps(header).encode()
    config = {"model_type": "llama", "architectures": ["LlamaForCausalLM"], "vocab_size": vocabulary, "eos_token_id": 3}
    config |= {"hidden_size": width, "intermediate_size": width, "num_attention_heads": 1, "num_hidden_layers": 1}
    Path("tiny").mkdir()
    Path("tiny/model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    Path("tiny/config.json").write_text(json.dumps(config | {"max_position_embeddings": 1 << 20}))
    shutil.copy(HERE.parent / "fixtures/text/bpe.json", "tiny/tokenizer.json")


def run(program, *arguments, stdin="", status=0):
    """It runs without a terminal, even if the test has one."""
    command = [PROGRAMS / program, *arguments]
    result = subprocess.run(command, input=stdin.encode(), capture_output=True, start_new_session=True, timeout=120)
    assert result.returncode == status, f"{command} gave status {result.returncode}: {result.stderr}"
    return result.stdout.decode(), result.stderr.decode()


def chat(lines, *flags, model=TINY, tokens=8, status=0):
    stdin = "".join(line + "\n" for line in lines)
    output, notes = run("chat", *model, "--max-new-tokens", str(tokens), *flags, stdin=stdin, status=status)
    assert not CONTROLS.search(output + notes), (output, notes)
    replies = output.split("\n")[:-1]
    assert len(replies) == len(lines), (replies, notes)
    return replies, notes


def prompt_sizes(notes):
    return [(int(size), int(reused)) for size, reused in re.findall(r"prompt of (\d+) tokens, (\d+) from", notes)]


def check_turns():
    replies, _ = chat(["the cat", "", "el gato"], "--temperature", "100", tokens=300)
    assert replies[0] and not replies[1]
    _, notes = chat([f"the cat {turn}" for turn in range(12)], "--context", "200", "--stats")
    sizes = prompt_sizes(notes)
    assert sizes[1][1] >= sizes[0][0] and max(sizes)[0] <= 192 and "dropped the oldest" in notes, notes
    replies, notes = chat(["x" * 300, "the cat"], "--context", "200", status=1)
    assert "at most 192 tokens" in notes and not replies[0] and replies[1]
    Path("tiny/chat_template.jinja").write_text("\x1b[2J{{ messages }}")
    assert "the chat template must be" in chat([], status=1)[1]
    Path("tiny/chat_template.jinja").unlink()


def check_memory_and_documents():
    assert chat(["Remember that the cat is far"], "--memory", "facts")[0] == ["Noted."]
    assert Path("facts").read_text() == "the cat is far\n" and Path("facts").stat().st_mode & 0o077 == 0
    without, with_facts = (prompt_sizes(chat(["cat"], "--stats", *more)[1]) for more in ([], ["--memory", "facts"]))
    assert with_facts > without
    Path("notes").mkdir()
    Path("notes/a\x1b.TXT").write_text("\x1b[2JThe Zorblax kettle was designed by Mirela Voss.\n\nel gato\n")
    _, notes = chat(["el gato"], "--documents", "notes", "--encoder", "tiny", "--passages", "1")
    assert "[source: a.TXT:3" in notes, notes


def server(mode="handshake"):
    Path("calls").write_text("")
    return "--mcp", "exec " + shlex.join([sys.executable, str(HERE / "mcp_server.py"), "calls", mode])


def calls():
    return [line.split(" ", 2) for line in Path("calls").read_text().splitlines()]


def check_tools():
    _, notes = chat(["Use the calculator."], "--tools", "calculator")
    assert '[calling calculator {"expression":"' in notes and "calculator: expected" not in notes, notes
    for mode in ("handshake", "stateless"):
        _, notes = chat(["add", "shout"], *server(mode), "--allow", "add")
        ((_, name, arguments),) = calls()
        assert name == "add" and f"[result: sum {sum(json.loads(arguments).values())}]" in notes, notes
        assert "did not call shout" in notes and "evens: Grammar::json_schema: properties.n.multipleOf" in notes, notes

    tools = ["shout", "fail", "die", "garble", "flood", "hang", "add"]
    replies, notes = chat(tools, *server(), "--allow", *tools, "--mcp-timeout", "3")
    expected = ["[end]loud]", "fail failed", "ends: out of [31mluck", "not follow the", "16777216", "in time", ": sum"]
    assert re.search(".*".join(map(re.escape, expected)), notes, re.DOTALL), notes
    assert replies[1:6] == ["The tool gave no result."] * 5
    assert not any(Path("/proc", pid).exists() for pid, _, _ in calls())
    for flags, error in ((server("ancient"), "got 1999-01-01"), (("--mcp", "exit 1"), "it ended")):
        replies, notes = chat(["the cat"], *flags)
        assert error in notes and replies[0], notes


class Terminal:
    def __init__(self, *flags):
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            os.execv(PROGRAMS / "chat", ["chat", *TINY, *flags])
        self.screen = b""
        self.type("", "leaves]\r\n> ")

    def type(self, keys, expected):
        os.write(self.descriptor, keys.encode())
        while expected.encode() not in self.screen:
            assert select.select([self.descriptor], [], [], 30)[0], (expected, self.screen[-500:])
            self.screen += os.read(self.descriptor, 1 << 16)
        self.screen = self.screen.split(expected.encode(), 1)[1]

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if error:
            os.kill(self.pid, signal.SIGKILL)
        os.write(self.descriptor, b"\x04")
        assert os.waitpid(self.pid, 0)[1] == 0 or error
        os.close(self.descriptor)


def check_terminal():
    with Terminal(*server(), "--allow", "hang", "--max-new-tokens", "4") as terminal:
        terminal.type("add\n", "[y/N] ")
        terminal.type("\n", "did not call add")
        terminal.type("add\n", "[y/N] ")
        terminal.type("\x03", "[stopped]")
        assert not calls()
        terminal.type("add\n", "[y/N] ")
        terminal.type("y\n", "[result: sum")
        terminal.type("hang\n", "[calling hang")
        terminal.type("\x03", "[stopped]")
    with Terminal("--max-new-tokens", "400000", "--context", "1000000") as terminal:
        for _ in range(2):
            terminal.type("the cat\n", "the cat\r\n")
            terminal.screen = terminal.screen or os.read(terminal.descriptor, 1)  # The reply has begun.
            terminal.type("\x03", "[stopped]\r\n> ")


def check_constraints():
    command = ("generate", *TINY, "--prompt", "the cat", "--temperature", "3")
    assert run(*command, "--choices", "sí", "東京")[0] in ("sí\n", "東京\n")
    assert re.fullmatch(r"[a-f]+-\d{3}\n", run(*command, "--regex", r"[a-f]+-\d{3}", "--max-new-tokens", "6")[0])
    Path("schema.json").write_text('{"required": ["name"], "properties": {"name": {"type": "string"}}}')
    for schema in ("schema.json", Path("schema.json").read_text()):
        assert isinstance(json.loads(run(*command, "--json-schema", schema)[0])["name"], str)
    assert "got room for 2" in run(*command, "--regex", "x{9}", "--max-new-tokens", "2", status=1)[1]
    assert "backreference" in run(*command, "--regex", r"(a)\1", status=1)[1]
    run(*command, "--regex", "a", "--stop", "b", status=2)
    output, _ = run("prompting", *TINY, "--samples", "2")
    assert re.search(r"-> (positive|negative)\n.* of 2 votes for Answer: \d+\n.*Step: .*\nAnswer: \d+\n$", output, re.S)


def check_real_model():
    model = ("--model", "HuggingFaceTB/SmolLM2-135M-Instruct")
    Path("facts").write_text("my dog is called Biscuit\n")
    questions = ["What is 525.6 * 315 / 3942?", "Who designed the Zorblax kettle?", "What is my dog called?"]
    flags = ("--tools", "calculator", "--documents", "notes", "--memory", "facts")
    replies, notes = chat(questions, *flags, model=model, tokens=20)
    assert replies[0].endswith("= 42") and "Mirela Voss" in replies[1] and "Biscuit" in replies[2], replies
    assert notes.count("[source: ") == 1, notes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_tiny_model()
        check_turns()
        check_memory_and_documents()
        check_tools()
        check_terminal()
        check_constraints()
        if os.environ.get("HEED_TEST_MODELS") in ("small", "all"):
            check_real_model()
