"""The peers on the cases of inference.cpp. Prints the median time of one as a JSON object.

Converted models are kept in build/peers. llama.cpp's converter is not on PyPI: LLAMA_CPP names a checkout that has it.
Each peer imports only its own packages, so that none pays for another's.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

CONVERTED = Path(__file__).resolve().parents[2] / "build/peers"
THREADS = len(os.sched_getaffinity(0))
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

Prompts = list[list[int]]
Run = Callable[[], float]  # Gives the time from which it counts.


class Job(NamedTuple):
    model: str
    batch: int
    prompt: int = 0
    tokens: int = 0
    beams: int = 1
    after_first_token: bool = False


JOBS = {
    "smollm2-prompt": Job(SMOLLM2, 1, 512, 1),
    "smollm2-decode": Job(SMOLLM2, 1, 512, 129, after_first_token=True),
    "smollm2-perplexity": Job(SMOLLM2, 16, 512),
    "gpt2-batch-1": Job("openai-community/gpt2", 1, 16, 64),
    "gpt2-batch-16": Job("openai-community/gpt2", 16, 16, 64),
    "t5-beams": Job("google-t5/t5-small", 1, 32, 32, beams=4),
    "minilm-batch-1": Job(MINILM, 1),
    "minilm-batch-32": Job(MINILM, 32),
}


def tokenizer_of(model: str) -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))


def gguf_file(model: str, precision: str) -> Path:
    import llama_cpp

    path = CONVERTED / f"{Path(model).name}-{precision}.gguf"
    if path.exists():
        return path
    if precision == "int4":
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
        llama_cpp.llama_model_quantize(bytes(gguf_file(model, "bf16")), bytes(path), settings)
    else:
        import transformers

        kind = {"fp32": "f32", "bf16": "bf16", "int8": "q8_0"}[precision]
        converter = Path(os.environ["LLAMA_CPP"], "convert_hf_to_gguf.py")
        with tempfile.TemporaryDirectory() as folder:  # Saving again drops the buffers that the converter refuses.
            transformers.AutoModelForCausalLM.from_pretrained(model).save_pretrained(folder)
            transformers.AutoTokenizer.from_pretrained(model).save_pretrained(folder)
            subprocess.run([sys.executable, converter, folder, "--outtype", kind, "--outfile", path], check=True)
    return path


def llama_step(job: Job, precision: str, flash: bool) -> tuple[Callable[[Prompts, int, int], Any], Callable[[], None]]:
    """A function from each row's tokens, their first position and a count to the logits of that many last tokens of
    each row, and one that empties the cache. They use the C API, as the wrapper's own loop is slower."""
    import llama_cpp as api

    api.llama_backend_init()
    model = api.llama_model_load_from_file(bytes(gguf_file(job.model, precision)), api.llama_model_default_params())
    settings = api.llama_context_default_params()
    settings.n_seq_max = job.batch if job.tokens else 1
    settings.n_ctx = settings.n_seq_max * (job.prompt + job.tokens)
    settings.n_threads = settings.n_threads_batch = THREADS
    settings.flash_attn_type = int(flash)
    context = api.llama_init_from_model(model, settings)
    vocabulary = api.llama_vocab_n_tokens(api.llama_model_get_vocab(model))
    batch = api.llama_batch_init(512, 0, 1)

    def step(rows: Prompts, first: int, scored: int) -> np.ndarray:
        entries = [(row, place, token) for row, tokens in enumerate(rows) for place, token in enumerate(tokens)]
        batch.n_tokens = len(entries)
        for i, (row, place, token) in enumerate(entries):
            batch.token[i], batch.pos[i], batch.n_seq_id[i], batch.seq_id[i][0] = token, first + place, 1, row
            batch.logits[i] = place >= len(rows[0]) - scored
        if api.llama_decode(context, batch) != 0:
            raise RuntimeError("llama_decode failed")
        return np.ctypeslib.as_array(api.llama_get_logits(context), (len(rows) * scored, vocabulary))

    return step, lambda: api.llama_memory_clear(api.llama_get_memory(context), False)


def llama_generation(job: Job, precision: str, prompts: Prompts, flash: bool) -> Run:
    step, clear = llama_step(job, precision, flash)

    def run() -> float:
        clear()
        start = time.perf_counter()
        logits = step(prompts, 0, 1)
        start = time.perf_counter() if job.after_first_token else start
        for position in range(job.prompt, job.prompt + job.tokens - 1):
            logits = step(logits.argmax(1)[:, None].tolist(), position, 1)
        return start

    return run


def llama_perplexity(job: Job, precision: str, texts: Prompts) -> float:
    step, clear = llama_step(job, precision, flash=True)
    losses = []
    for text in texts:
        clear()
        logits = step([text[:-1]], 0, 255)
        losses.append(np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(255), text[257:]]))
    return math.exp(np.mean(losses))


def ctranslate2_generation(job: Job, prompts: Prompts) -> Run:
    import ctranslate2

    folder = CONVERTED / f"{Path(job.model).name}-ctranslate2"
    if not folder.exists():
        ctranslate2.converters.TransformersConverter(job.model).convert(str(folder))
    spell = tokenizer_of(job.model).id_to_token
    tokens = [list(map(spell, prompt)) for prompt in prompts]
    if job.beams > 1:
        translator = ctranslate2.Translator(str(folder), intra_threads=THREADS, compute_type="float32")
        lengths = {"min_decoding_length": job.tokens, "max_decoding_length": job.tokens}
        return timed(lambda: translator.translate_batch(tokens, beam_size=job.beams, **lengths))
    generator = ctranslate2.Generator(str(folder), intra_threads=THREADS, compute_type="float32")
    lengths = {"min_length": job.tokens, "max_length": job.tokens}
    return timed(lambda: generator.generate_batch(tokens, include_prompt_in_result=False, **lengths))


def transformers_generation(job: Job, prompts: Prompts) -> Run:
    import torch
    import transformers

    kind = transformers.AutoModelForSeq2SeqLM if job.beams > 1 else transformers.AutoModelForCausalLM
    model, ids = kind.from_pretrained(job.model), torch.tensor(prompts)
    options = {"min_new_tokens": job.tokens, "max_new_tokens": job.tokens, "num_beams": job.beams}
    return timed(lambda: model.generate(ids, attention_mask=torch.ones_like(ids), **options))


def sentence_encoder(peer: str) -> Callable[[dict[str, Any]], Any]:
    if peer == "onnxruntime":
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = THREADS
        session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), settings)
        return lambda inputs: session.run(None, inputs)[0]
    import torch
    import transformers

    torch.set_grad_enabled(False)
    model = transformers.AutoModel.from_pretrained(MINILM)
    return lambda inputs: model(**{name: torch.from_numpy(ids) for name, ids in inputs.items()})[0].numpy()


def embedding(job: Job, peer: str, sentences: list[str]) -> Run:
    """Sentences come in the file's order, and each batch is padded to its longest."""
    encode, tokenizer = sentence_encoder(peer), tokenizer_of(job.model)
    tokenizer.no_padding()
    fields = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}

    def embed_all() -> None:
        for first in range(0, len(sentences), job.batch):
            batch = [tokenizer.encode(sentence) for sentence in sentences[first : first + job.batch]]
            longest = max(map(len, batch))
            for each in batch:
                each.pad(longest)
            inputs = {name: np.array([getattr(each, field) for each in batch]) for name, field in fields.items()}
            sums = (encode(inputs) * inputs["attention_mask"][..., None]).sum(1)
            sums /= np.linalg.norm(sums, axis=1, keepdims=True)

    return timed(embed_all)


def timed(work: Callable[[], object]) -> Run:
    def run() -> float:
        start = time.perf_counter()
        work()
        return start

    return run


def median_ms(run: Run, seconds: float) -> float:
    run()
    times: list[float] = []
    while len(times) < 2 or sum(times) < seconds:
        start = run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["llama.cpp", "llama.cpp-flash", "ctranslate2", "transformers", "onnxruntime"])
    parser.add_argument("case", help="WORKLOAD/PRECISION")
    parser.add_argument("--text", type=Path, required=True)
    parser.add_argument("--sentences", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    workload, precision = options.case.split("/")
    job = JOBS[workload]
    CONVERTED.mkdir(parents=True, exist_ok=True)

    ids = tokenizer_of(job.model).encode(options.text.read_text()[:100_000], add_special_tokens=False).ids
    prompts = [ids[row * job.prompt : (row + 1) * job.prompt] for row in range(job.batch)]
    if workload == "smollm2-perplexity":
        return print(json.dumps({"perplexity": llama_perplexity(job, precision, prompts)}))
    if job.model == MINILM:
        run = embedding(job, options.peer, options.sentences.read_text().splitlines())
    elif options.peer.startswith("llama.cpp"):
        run = llama_generation(job, precision, prompts, flash=options.peer.endswith("flash"))
    else:
        run = (ctranslate2_generation if options.peer == "ctranslate2" else transformers_generation)(job, prompts)
    print(json.dumps({"ms": median_ms(run, options.seconds)}))


if __name__ == "__main__":
    main()
