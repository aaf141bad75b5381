"""How fast local replies are written, and for the small model against lm-evaluation-harness in the same run.

    make test-harnesses     # once, for the harness's environment
    python benchmarks/writing.py small|large [OUTPUT_CAP]

Each contender runs in a process of its own, so that its peak memory is its own. Loading is not timed.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
SMALL, LARGE = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM3-3B"
PROBLEMS = 64
BATCH_SIZES = (16, 32, 64)


def grid(problems, seed=0):
    import statebench_core as sb

    return sb.Grid(
        tiers="general", formats="python", variables=4, lengths=16, problems=problems, seed=seed, sealed=True
    )


def workbench(model, problems, settings, cap):
    import statebench_core as sb

    asked = {"mode": "generate", "stepwise": True, "shots": 1, "store": ":memory:"} | settings
    sb.run(f"hf/{model}", sb.parse_program("x = 1"), **asked | {"shots": 0, "max_output_tokens": 1})
    started = time.monotonic()
    trials = sb.run(f"hf/{model}", grid(problems), max_output_tokens=cap, **asked)
    return time.monotonic() - started, int(trials["output_tokens"].sum())


def harness(model, problems, settings, cap):
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    from statebench_core.formats.asking.modes import GENERATE
    from statebench_core.formats.asking.protocol import Protocol
    from statebench_core.models.base import Request

    network = HFLM(model, device="cpu", dtype="float32", **settings)
    chats = (Request.of(prompt, GENERATE, 0, Protocol(stepwise=True, shots=1)).chat for prompt in grid(problems))
    decoding = {"until": [], "do_sample": False, "max_gen_toks": cap}
    requests = [Instance("generate_until", {}, (network.apply_chat_template(chat), decoding), 0) for chat in chats]
    started = time.monotonic()
    replies = network.generate_until(requests, disable_tqdm=True)
    return time.monotonic() - started, sum(len(network.tok_encode(reply)) for reply in replies)


def measure(label, contender, model, problems, settings=None, python=sys.executable):
    job = json.dumps([contender.__name__, model, problems, settings or {}, int((sys.argv[2:] or [512])[0])])
    output = subprocess.run([python, __file__, "--one", job], check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds, tokens, gigabytes = json.loads(output.splitlines()[-1])
    print(
        f"{label}: {problems} replies in {seconds:.0f} s; {60 * problems / seconds:.2f} replies a minute, "
        f"{tokens / seconds:.1f} tokens a second, {gigabytes:.1f} GB at most",
        flush=True,
    )
    return problems / seconds


def compare(size):
    if size == "large":
        measure("The workbench, bfloat16", workbench, LARGE, PROBLEMS, {"precision": "bfloat16", "effort": "none"})
        return
    ours = measure("The workbench", workbench, SMALL, PROBLEMS)
    python = ROOT / ".venv-harnesses" / "bin" / "python"
    theirs = max(
        measure(f"lm-eval, {batch} at a time", harness, SMALL, PROBLEMS, {"batch_size": batch}, python=python)
        for batch in BATCH_SIZES
    )
    print(f"Replies a minute: {ours / theirs:.1f}× the harness at its best.")


if __name__ == "__main__":
    if sys.argv[1] == "--one":
        name, *arguments = json.loads(sys.argv[2])
        measured = {"workbench": workbench, "harness": harness}[name](*arguments)
        print(json.dumps([*measured, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9]))
    else:
        compare(sys.argv[1])
