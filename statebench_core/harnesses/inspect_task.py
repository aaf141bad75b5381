"""`inspect eval statebench_core/statebench`. Inspect finds this module through the package's entry point."""

import math
from collections.abc import Iterator
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import Score, Scorer, Target, accuracy, grouped, scorer, stderr
from inspect_ai.solver import TaskState, generate

from statebench_core.datasets.choosing import filtered, generated
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import LETTERS, Mode, parse_mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.grid import Prompts
from statebench_core.harnesses.inspect_log import TASK, limits_of, result_of, setup_of
from statebench_core.harnesses.logged import trial_of
from statebench_core.harnesses.rows import prompt_of, row_of
from statebench_core.scoring.score import SCORED_OUTCOMES
from statebench_core.settings import changed
from statebench_core.store.trial import now

_MESSAGES = {"system": ChatMessageSystem, "user": ChatMessageUser, "assistant": ChatMessageAssistant}


def _statebench(
    mode: str = "generate",
    dataset: str | None = None,
    split: str | None = None,
    system: str | list[str] | None = None,
    suffix: str | list[str] | None = None,
    stepwise: bool = False,
    shots: int = 0,
    **grid: Any,
) -> Task:
    """Can the model keep track of changing state? The other arguments are the workbench's grid flags."""
    asked = parse_mode(mode)
    if not asked.has_reply:
        raise WorkbenchError("Inspect cannot score by likelihood. Use -T mode=generate or -T mode=choice.")
    if split and not dataset:
        raise WorkbenchError("-T split chooses among a dataset's files. Add -T dataset, or drop it.")
    protocol = Protocol(system=_text(system), suffix=_text(suffix), stepwise=stepwise, shots=shots)
    grid |= {name: _numbers(grid[name]) for name in ("variables", "lengths") if isinstance(grid.get(name), list)}
    prompts = filtered(dataset, split, **grid) if dataset else generated(**grid)
    samples = MemoryDataset(list(_samples(prompts, asked, protocol)), name=dataset or TASK)
    return Task(samples, solver=generate(), scorer=final_state(), version=1)


# Inspect puts the package's name before a task's only for a package in site-packages, and a checkout is not there.
statebench = task(name=TASK)(_statebench)
task(name=f"statebench_core/{TASK}")(_statebench)


def _text(given: str | list[str] | None) -> str | None:
    """Inspect's command line cuts text at its commas."""
    return ",".join(given) if isinstance(given, list) else given


def _numbers(items: list[Any]) -> list[Any]:
    return [int(item) if isinstance(item, str) and item.strip().isdecimal() else item for item in items]


def _samples(prompts: Prompts, mode: Mode, protocol: Protocol) -> Iterator[Sample]:
    for prompt in prompts:
        problem = prompt.problem
        messages: list[ChatMessage] = [
            _MESSAGES[message.role](content=message.content) for message in protocol.messages(prompt, mode)
        ]
        cell = {"tier": problem.tier, "format": prompt.format.name, "length": problem.length}
        cell["problem_id"] = problem.problem_id
        yield Sample(
            messages,
            target=LETTERS[problem.correct_option or 0] if mode.has_options else prompt.completion,
            metadata=cell | {TASK: {"mode": mode.name, "protocol": changed(protocol), "row": row_of(prompt)}},
        )


# One problem's tiers and formats are no independent samples, and nor are a simple problem's lengths.
@scorer(metrics=[grouped(accuracy(), "tier", all=False), accuracy(), stderr(cluster="problem_id")])
def final_state() -> Scorer:
    """The workbench's own reading of a reply."""

    async def score_reply(state: TaskState, target: Target) -> Score:
        setup = setup_of(state.metadata, str(state.model), "{}", Protocol())
        prompt = prompt_of(state.metadata[TASK]["row"])
        limits = limits_of(str(state.model), get_model().config.max_tokens)
        result = trial_of(prompt, setup, 0, result_of(state.output, now()), limits).score
        # Inspect leaves a NaN out of its metrics, as we leave out a prompt that did not fit or got no reply.
        value = float(result.outcome == "correct") if result.outcome in SCORED_OUTCOMES else math.nan
        return Score(
            value=value,
            answer=result.letter or ", ".join(value or "?" for value in result.reading or ()),
            explanation=f"{result.outcome}. {result.detail}".strip(),
            metadata={"outcome": result.outcome, "variable_accuracy": result.variable_accuracy},
        )

    return score_reply
