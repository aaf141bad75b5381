"""What lm-evaluation-harness writes with --log_samples, as trials.

A results file names the model. Beside it stands a samples file for each task, with the same date in its name.
"""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from statebench_core.datasets.build.lm_eval.task_files import TASK_PREFIX
from statebench_core.datasets.build.token_counts import load_tokenizer, token_counter
from statebench_core.datasets.read.decoding import blaming
from statebench_core.datasets.schema import Row
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE, LIKELIHOOD, Mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.prompt import Prompt
from statebench_core.harnesses.lm_eval_reply import ReplyReader
from statebench_core.harnesses.logged import Failure, Harness, Limits, trial_of
from statebench_core.harnesses.rows import prompt_of
from statebench_core.models.base import Reply
from statebench_core.rowfiles import read_rows
from statebench_core.store.condition import Setup
from statebench_core.store.exchange.importing import Entry
from statebench_core.store.trial import Call
from statebench_core.textfiles import decode, read_limited

_MACHINERY = (
    "batch_size max_batch_size device device_map parallelize tensor_parallel_size data_parallel_size "
    "gpu_memory_utilization trust_remote_code num_concurrent max_retries timeout"
)
LM_EVAL = Harness("lm-eval", frozenset([*_MACHINERY.split(), "pretrained", "model", "temperature"]))
_MAX_RESULTS_BYTES = 2**26
# These run a Hugging Face model themselves, and cut a long prompt from the left.
_LOCAL_BACKENDS = ("hf", "hf-auto", "huggingface", "vllm", "sglang")
_TOKEN_BACKENDS = ("local-completions", "openai-completions")
# The first that is given counts.
_LOCAL_CAP_NAMES = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
_DEFAULT_CAP = 256
_THEIR_METRICS = {
    "acc": "acc (by total)",
    "acc_norm": "acc_norm (per character)",
    "acc_bytes": "acc_bytes (per byte)",
    "strict_match": "strict_match",
}
_OUR_METRICS = {LIKELIHOOD: "per token, as Ai2 scores", GENERATE: "as the workbench reads replies"}


class Logs:
    """The samples that a path stands for: its own, those of a results file, or all in a folder."""

    def __init__(self, path: Path, tokenizer: str | None) -> None:
        self._tokenizer = tokenizer
        self._files = _samples_files(path)
        self._tallies: dict[Mode, Counter[str]] = {}

    def __iter__(self) -> Iterator[Entry]:
        for path in self._files:
            task = _Task(path, self._tokenizer)
            for where, sample in read_rows(path, ()):
                with blaming(where):
                    entries = task.entries(sample)
                    tally = self._tallies.setdefault(task.mode, Counter())
                    tally.update({name: int(sample[name]) for name in _THEIR_METRICS if name in sample})
                    tally.update(samples=1, ours=int(entries[0][1].outcome == "correct"), replies=len(entries))
                yield from entries

    def scores(self) -> str:
        """Which number is which, once the samples have been read."""
        lines = []
        for mode, tally in self._tallies.items():
            theirs = ", ".join(f"{label} {tally[name]:,}" for name, label in _THEIR_METRICS.items() if name in tally)
            lines.append(
                f"Right of {tally['samples']:,} in {mode.name} mode, all tasks together: "
                f"{tally['ours']:,} {_OUR_METRICS[mode]}. The harness's own counts: {theirs or 'none'}."
            )
            if tally["replies"] > tally["samples"]:
                lines.append(f"Those counts are of first replies. All {tally['replies']:,} replies were imported.")
        return "\n".join(lines)


def _date(path: Path) -> str:
    return path.name.removesuffix(".gz").removesuffix(".jsonl").removesuffix(".json").rpartition("_")[2]


def _task_name(samples: Path) -> str:
    return samples.name.removeprefix("samples_").rpartition("_")[0]


def _samples_files(path: Path) -> list[Path]:
    if path.is_dir():
        found = sorted([*path.glob("samples_*.jsonl*"), *path.glob("*/samples_*.jsonl*")])
    elif path.suffix == ".json":
        found = sorted(each for each in path.parent.glob("samples_*.jsonl*") if _date(each) == _date(path))
    else:
        found = [path]
    if not found:
        raise WorkbenchError(
            f"{path} is a folder or a results file with no samples of lm-evaluation-harness. Give the path of an "
            "exported file, or run the harness again with --log_samples."
        )
    if not all(each.name.startswith("samples_") for each in found):
        raise WorkbenchError(
            "This log of lm-evaluation-harness was renamed or uploaded, so its results file cannot be found. "
            "Give the harness's output folder to `statebench import`."
        )
    if not (ours := [each for each in found if _task_name(each).startswith(TASK_PREFIX)]):
        raise WorkbenchError(
            f"{path.name} is a log of the task {_task_name(found[0])!r:.60}. "
            "Only the tasks that `statebench dataset build --lm-eval` writes can be imported."
        )
    return ours


def _results_beside(samples: Path) -> tuple[str, Any]:
    path = next((each for each in sorted(samples.parent.glob("*.json")) if _date(each) == _date(samples)), None)
    if not path:
        raise WorkbenchError(
            f"{samples.name} does not name its model. Put results_{_date(samples)}.json beside it, as the harness did."
        )
    try:
        # The harness writes NaN where a standard error has no value.
        return path.name, json.loads(decode(read_limited(path, _MAX_RESULTS_BYTES), path.name))
    except (ValueError, RecursionError):
        raise WorkbenchError(f"{path.name} is not valid JSON. Copy it again.") from None


class _Task:
    """How the samples of one file were asked."""

    def __init__(self, samples: Path, tokenizer: str | None) -> None:
        name, results = _results_beside(samples)
        with blaming(name):
            config = results["configs"][_task_name(samples)]
            if config.get("num_fewshot"):
                raise WorkbenchError("The harness chose examples of its own. Run it again without --num_fewshot.")
            self.mode = LIKELIHOOD if config["output_type"] == "multiple_choice" else GENERATE
            decoding = config["generation_kwargs"] if self.mode.has_reply else {}
            arguments, backend = _model_arguments(results["config"]["model_args"]), results["model_source"]
            self._has_template = bool(results.get("chat_template")) or "chat" in backend
            self._is_local = backend in _LOCAL_BACKENDS
            self._cap, temperature = _as_applied(decoding, arguments, self._is_local)
            self._window = results.get("max_length") or math.inf
            self._setup = _setup(results, self.mode, arguments, decoding, temperature)
            self._started = datetime.fromtimestamp(results["date"], UTC).isoformat(timespec="seconds")
            versions = {name: results.get(f"{name}_version") for name in ("lm_eval", "transformers")}
            self._run = LM_EVAL.run(self._setup, _date(samples), self._started, versions)
            # A back end that sends tokens, and not text, cuts a long prompt from the left as the local ones do.
            switches = {
                str(arguments.get(name)).lower()
                for name in ("tokenized_requests", "tokenizer_backend")
                if name in arguments
            }
            self._cuts = self._is_local or (backend in _TOKEN_BACKENDS and switches.isdisjoint({"false", "none"}))
            if not tokenizer and (self._cuts or not self.mode.has_reply):
                tokenizer = arguments.get("tokenizer") or arguments.get("pretrained") or results["model_name"]
        self._count = _counter(tokenizer) if tokenizer else None
        strips_reasoning = arguments.get("think_end_token") not in (None, "")
        self._replies = ReplyReader(self._cap, load_tokenizer(tokenizer) if tokenizer else None, strips_reasoning)

    def entries(self, sample: Row) -> list[Entry]:
        """One for each repeat."""
        prompt = prompt_of(sample["doc"])
        requests = [sample["arguments"][f"gen_args_{index}"] for index in range(len(sample["arguments"]))]
        context = self._checked_context(requests[0]["arg_0"], prompt)
        if self.mode.has_reply:
            results = [self._written(context, str(text or "")) for text in sample["resps"][0]]
        else:
            totals = [float(response[0][0]) for response in sample["resps"]]
            results = [self._scored(context, [request["arg_1"] for request in requests], totals, prompt)]
        calls = (Call(each, 0.0, None, self._started) if isinstance(each, Reply) else each for each in results)
        # The harness logs no reason why a reply ended.
        limits = Limits(self._cap, finish_is_known=False)
        return [(self._run, trial_of(prompt, self._setup, repeat, call, limits)) for repeat, call in enumerate(calls)]

    def _checked_context(self, context: Any, prompt: Prompt) -> str:
        # For a chat API, the harness logs a list that holds the messages as JSON.
        if isinstance(context, list):
            context = "\n\n".join(message["content"] for message in json.loads(context[0]))
        ours = [message.content for message in self._setup.protocol.messages(prompt, self.mode)]
        if not (all(text in context for text in ours) if self._has_template else [context] == ours):
            raise WorkbenchError(
                "The harness sent another text than the dataset's. Run the task files as they were written; "
                "--system_instruction needs --apply_chat_template and a generate task."
            )
        return str(context)

    def _written(self, context: str, text: str) -> Reply | Failure:
        reply = self._replies.read(context, text)
        if not self._count:
            return reply
        tokens, written = self._count(context), self._count(text)
        if self._cuts and tokens + self._cap > self._window:
            return self._cut(tokens)
        return replace(reply, input_tokens=tokens, output_tokens=written)

    def _scored(self, context: str, options: list[str], totals: list[float], prompt: Prompt) -> Reply | Failure:
        assert self._count
        if [option.strip() for option in options] != list(prompt.choices) or len(totals) != len(options):
            raise WorkbenchError("Its options are not the dataset's. Run the task files as they were written.")
        tokens = self._count(context.rstrip())
        # As the harness cuts them: what the joint text has beyond the context's own tokens.
        sizes = [self._count(context + option) - tokens for option in options]
        # A local model predicts the last token and never reads it. A server is sent it.
        if tokens + max(sizes) - self._is_local > self._window:
            return self._cut(tokens)
        if min(sizes) < 1 or not all(-math.inf < total < 0 for total in totals):
            return "error", "The harness gave an option no log-probability."
        return Reply(option_scores=tuple(zip(totals, sizes, strict=True)), input_tokens=tokens)

    def _cut(self, tokens: int) -> Failure:
        return "too-long", f"The harness cut the start off {tokens:,} prompt tokens to fit {self._window:,}."


def _model_arguments(given: str | Row) -> Row:
    """The harness logs them as a record, or as they were typed."""
    if isinstance(given, str):
        return {name.strip(): value for name, _, value in (pair.partition("=") for pair in given.split(",") if pair)}
    return given


def _as_applied(decoding: Row, arguments: Row, is_local: bool) -> tuple[int, float]:
    """The output cap and the temperature. The harness's local and API back ends read the same settings differently."""
    names = _LOCAL_CAP_NAMES if is_local else ("max_tokens", "max_gen_toks")
    caps = [*map(decoding.get, names), arguments.get("max_gen_toks"), _DEFAULT_CAP]
    is_greedy = is_local and decoding.get("do_sample") is False
    return int(next(filter(None, caps))), 0.0 if is_greedy else float(decoding.get("temperature") or 0)


def _setup(results: Row, mode: Mode, arguments: Row, decoding: Row, temperature: float) -> Setup:
    if not results["model_name"]:
        raise WorkbenchError("It does not name its model. Give the harness `pretrained=` or `model=` in --model_args.")
    backend, config = results["model_source"], results["config"]
    learned = {
        "backend": backend,
        "chat_template": results.get("chat_template_sha"),
        "dtype": config.get("model_dtype") or arguments.get("dtype"),
        "revision": config.get("model_sha") or arguments.get("revision"),
    }
    protocol = Protocol(system=results.get("system_instruction"), temperature=temperature or None)
    provider = "hf" if backend in _LOCAL_BACKENDS else backend
    revision = arguments.get("revision")
    settings = LM_EVAL.settings(arguments | decoding | learned)
    return Setup(f"{provider}/{results['model_name']}", mode.name, settings, protocol, revision and str(revision))


def _counter(tokenizer: str) -> Callable[[str], int]:
    try:
        return token_counter(tokenizer)
    except WorkbenchError:
        raise WorkbenchError(
            f"The harness logs no token counts, and the tokenizer of {tokenizer:.200} could not be loaded. "
            "Give a model's name, a folder or a tokenizer.json with --tokenizer."
        ) from None
