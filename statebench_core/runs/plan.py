"""What a run would do and cost, worked out before any call is made."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.grid import Grid, Prompts
from statebench_core.formats.modes import Mode, parse_mode
from statebench_core.formats.prompt import Prompt
from statebench_core.hashing import digest
from statebench_core.models.base import Channel, Model, Request, Size
from statebench_core.models.pricing import Tariff, dollars, find_tariff
from statebench_core.runs.saving import take_in_unsaved
from statebench_core.store.store import Store
from statebench_core.store.trial import call_key, to_json, trial_id

MAX_TRIALS = 1_000_000
MAX_REPEATS = 1_000


@dataclass(frozen=True, slots=True)
class Step:
    size: Size
    objection: str


@dataclass(repr=False)
class Plan:
    """The counts are of trials, except `new`: two trials with the same request share one call."""

    model: Model
    prompts: Prompts
    mode: Mode
    repeats: int
    settings: str
    tariff: Tariff | None
    steps: list[Step] = field(default_factory=list)
    run_id: str = ""
    new: int = 0
    cached: int = 0
    too_long: int = 0
    objections: Counter[str] = field(default_factory=Counter)
    input_tokens: int = 0
    tokens_exact: bool = True
    least_cost: float = 0.0
    most_cost: float = 0.0

    def requests(self) -> Iterator[tuple[Prompt, Request]]:
        for prompt in self.prompts:
            for repeat in range(self.repeats):
                yield prompt, Request.of(prompt, self.mode, repeat)

    @property
    def needs_consent(self) -> bool:
        return bool(self.new) and (self.model.asks_first or bool(self.most_cost))

    @property
    def cost(self) -> str:
        if not self.new:
            return "nothing new to pay for"
        if self.tariff:
            return f"from about {dollars(self.least_cost)} to at most {dollars(self.most_cost)}"
        return "free" if self.model.free else "unknown"

    def summary(self) -> dict[str, str]:
        facts = {
            "Model": self.model.name,
            "Mode": self.mode.name,
            **({"Problems": self.prompts.flags()} if isinstance(self.prompts, Grid) else {}),
            "New calls": f"{self.new:,}",
            "Cached calls": f"{self.cached:,}",
            "Will not fit": f"{self.too_long:,}",
            "Input tokens": f"{self.input_tokens:,}" + ("" if self.tokens_exact else " (estimate)"),
            "Cost": self.cost,
        }
        if self.objections:
            facts["Turned down"] = f"{self.objections.total():,}: {self.objections.most_common(1)[0][0]}"
        return facts

    @property
    def command(self) -> str:
        """The command that would make this plan; empty if its prompts or its model exist only in Python."""
        provider = self.model.name.partition("/")[0]
        if not isinstance(self.prompts, Grid) or provider == "function":
            return ""
        settings = self.model.settings(self.mode)
        flags = {
            "--mode": self.mode.name,
            "--base-url": provider in ("server", "ollama") and settings.get("address"),
            "--effort": settings.get("effort"),
            "--max-output-tokens": self.mode.has_reply and settings.get("max_output_tokens"),
            "--context-window": settings.get("context_window"),
            "--repeats": self.repeats > 1 and self.repeats,
        }
        words = ["statebench", "run", self.model.name]
        words += [word for flag, value in flags.items() if value for word in (flag, str(value))]
        words += ["--no-chat"] * (settings.get("chat") is False)
        return f"{shlex.join(words)} {self.prompts.flags()}"

    def __repr__(self) -> str:
        return "\n".join(f"{label}: {value}" for label, value in self.summary().items())


def make_plan(
    model: Model,
    prompts: Prompts,
    store: Store,
    *,
    mode: str | None = None,
    repeats: int = 1,
    price: tuple[float, float] | None = None,
    channel: Channel | None = None,
) -> Plan:
    channel = channel or Channel()
    chosen = parse_mode(mode) if mode else model.modes[0]
    check_range("Repeats", repeats, 1, MAX_REPEATS)
    total = len(prompts) * repeats
    if not 0 < total <= MAX_TRIALS:
        raise WorkbenchError(f"A run holds 1 to {MAX_TRIALS:,} trials, and this one has {total:,}. Change its size.")
    take_in_unsaved(store)
    model.connect(chosen, channel)
    plan = Plan(model, prompts, chosen, repeats, to_json(model.settings(chosen)), find_tariff(model, price))

    keys: set[str] = set()
    for prompt, request in plan.requests():
        channel.check()
        channel.status = f"Checking prompt {len(plan.steps) + 1:,} of {total:,}"
        key = call_key(model, plan.settings, request)
        # The same trials make the same run, so that repeating a command resumes it.
        plan.run_id = digest(plan.run_id, trial_id(key, prompt.problem, prompt.format))
        cached = key in keys or store.call(key) is not None
        step = Step(model.size(request), "" if cached else model.objection(request))
        plan.steps.append(step)
        if cached:
            plan.cached += 1
        elif step.objection:
            plan.objections[step.objection] += 1
        elif step.size.overflow:
            plan.too_long += 1
        else:
            keys.add(key)
            _count_new_call(plan, request, step.size)
    if plan.objections.total() == total:
        raise WorkbenchError(plan.objections.most_common(1)[0][0])
    channel.status = ""
    return plan


def _count_new_call(plan: Plan, request: Request, size: Size) -> None:
    plan.new += 1
    plan.input_tokens += size.tokens
    plan.tokens_exact &= size.exact
    if plan.tariff:
        shortest_answer = min(4 * len(request.names), plan.model.max_output_tokens)
        readings = len(request.options) if not request.mode.has_reply else 1
        plan.least_cost += readings * plan.tariff.quote(size.tokens, shortest_answer)
        plan.most_cost += plan.tariff.ceiling(request, plan.model.max_output_tokens)
