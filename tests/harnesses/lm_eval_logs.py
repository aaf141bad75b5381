"""Writing a log as lm-evaluation-harness does."""

import json
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers

import statebench_core as sb
from statebench_core.harnesses.rows import row_of

TASK, DATE = "statebench_likelihood_integer-code_general", "2026-01-02T03-04-05.678901"
PROMPT = sb.render(sb.problem(variables=3, length=8))
RIGHT = PROMPT.choices.index(PROMPT.completion)
TOTALS = [-1.5 if index == RIGHT else -9.0 for index in range(5)]


def write_log(
    task=TASK, totals=TOTALS, context=PROMPT.prefix, doc=None, arguments=None, config=None, special=(), **results
):
    """The model's tokenizer makes a token of each word."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.add_special_tokens(list(special))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(words := Path("tokenizer.json").absolute()))
    header = {
        "results": {},
        "configs": {task: {"output_type": "multiple_choice", "num_fewshot": 0} | (config or {})},
        "config": {"model_args": {"pretrained": "org/tiny", "tokenizer": str(words)} | (arguments or {})},
        "model_source": "vllm",
        "model_name": "org/tiny",
        "date": 1.8e9,
        "max_length": 2048,
    }
    requests = {f"gen_args_{n}": {"arg_0": context, "arg_1": f" {text}"} for n, text in enumerate(PROMPT.choices)}
    sample = {"doc_id": 0, "doc": row_of(PROMPT) | (doc or {}), "arguments": requests, "acc": 1.0, "acc_norm": 0.0}
    sample["resps"] = [[[str(total), "False"]] for total in totals]
    folder = Path("out/org__tiny")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"results_{DATE}.json").write_text(json.dumps(header | results, indent=2))
    (samples := folder / f"samples_{task}_{DATE}.jsonl").write_text(json.dumps(sample) + "\n")
    return samples


def write_reply(reply, cap, after_the_prompt="", **changes):
    """A log of the generate task. The chat template puts `after_the_prompt` at its end."""
    config = {"output_type": "generate_until", "generation_kwargs": {"max_gen_toks": cap, "do_sample": False}}
    context = f"User: {PROMPT.text()}\nAssistant: {after_the_prompt}"
    task = TASK.replace("likelihood", "generate")
    samples = write_log(task, context=context, config=config, chat_template="a template", **changes)
    samples.write_text(json.dumps(json.loads(samples.read_text()) | {"resps": [[reply]]}) + "\n")
    return samples
