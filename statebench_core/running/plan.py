"""What a round would do and cost, worked out before any call is made. Planning writes nothing."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import OwnMemory
from statebench_core.formats.asking.modes import Mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.grid import Grid
from statebench_core.formats.prompt import Prompt
from statebench_core.hashing import digest
from statebench_core.models.base import Channel, Model, Request, Size
from statebench_core.models.pricing import Tariff, dollars
from statebench_core.problems.problem import Problem
from statebench_core.running.calls.conversation import Conversation
from statebench_core.running.forecast import Forecast, NewCall
from statebench_core.running.rounds import Batch, Cell, Subject
from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import as_flags, part_of
from statebench_core.store.condition import Condition
from statebench_core.store.run import Account
from statebench_core.store.store import Store
from statebench_core.store.trial import call_key, trial_id

MAX_TRIALS = 1_000_000
# A plan keeps its questions, so that they are not generated twice. A large grid would not fit in memory.
_KEPT_QUESTIONS, _KEPT_CHARACTERS = 2_000, 2_000_000


class Question(NamedTuple):
    prompt: Prompt
    request: Request
    key: str
    condition: Condition


class Step(NamedTuple):
    size: Size
    objection: str
    is_stored: bool


@dataclass(repr=False)
class Plan:
    """`new` and `cached` count calls: each turn is one, and two trials with the same request share theirs."""

    model: Model
    mode: Mode
    settings: RunSettings
    tariff: Tariff | None
    batches: Sequence[Batch] = ()
    subjects: Sequence[Subject] = ()
    """All the models of the study, since one consent covers them all."""
    steps: list[Step] = field(default_factory=list)
    cells: Counter[Cell] = field(default_factory=Counter)
    families: set[str] = field(default_factory=set)
    run_id: str = ""
    new: int = 0
    cached: int = 0
    stored_days: set[str] = field(default_factory=set)
    """When the stored replies were made."""
    stored_keys: list[str] = field(default_factory=list)
    resumes_conversations: bool = False
    check_calls: int = 0
    """The most that it takes to check that the servers whose replies are reused still have the same models."""
    check_cost: float = 0.0
    check_asks_first: bool = False
    has_own_memory: bool = False
    too_long: int = 0
    objections: Counter[str] = field(default_factory=Counter)
    input_tokens: int = 0
    tokens_exact: bool = True
    least_cost: float = 0.0
    most_cost: float = 0.0
    least_room: float = 0.0
    """The budget that the first call needs if its output cap is lowered."""
    priced_calls: Counter[NewCall] = field(default_factory=Counter)
    forecast: Forecast | None = None
    earlier: Account = field(default_factory=Account)
    """What the run had spent before this start."""
    whole_run: bool = False
    """Whether the budget covers that too."""
    notes: dict[str, str] = field(default_factory=dict)
    """Sentences to go with the summary's figures."""
    kept: list[Question] | None = None
    """All the questions, if they are few and short."""

    def questions(self) -> Iterator[Question]:
        return iter(self.kept) if self.kept else self._generated()

    def _generated(self) -> Iterator[Question]:
        condition = lru_cache(maxsize=64)(Condition)
        for batch in self.batches:
            setup = Subject(self.model, self.mode, self.settings, self.tariff).setup(batch.protocol)
            for prompt in batch.prompts:
                for repeat in range(self.settings.repeats):
                    request = Request.of(prompt, self.mode, repeat, setup.protocol, setup.chats)
                    key = call_key(self.model, setup, request)
                    yield Question(prompt, request, key, condition(setup, prompt.problem.family))

    def conversation(self, question: Question, store: Store | None) -> Conversation:
        """As far as the store has it."""
        prompt, script, key, condition = question
        journal = store.journal(trial_id(key, prompt.problem, prompt.format, condition)) if store else []
        return Conversation(prompt, script, condition.setup.protocol, self.model.max_output_tokens, journal)

    @property
    def grid(self) -> Grid | None:
        """The grid, if that is all there is to this round."""
        prompts = self.batches[0].prompts
        return prompts if isinstance(prompts, Grid) and len(self.batches) == 1 else None

    @property
    def may_cost(self) -> bool:
        """Also where no price is known: a function, or a server on this machine, may be calling a paid service."""
        return bool(self.tariff) or not self.model.free

    @property
    def needs_consent(self) -> bool:
        return self.check_asks_first or (bool(self.new) and (self.model.asks_first or bool(self.most_cost)))

    @property
    def cost(self) -> str:
        if not self.new and self.check_asks_first:
            return f"{f'at most {dollars(self.check_cost)}' if self.check_cost else 'unknown'}, for the server check"
        if not self.new:
            return "nothing new to pay for"
        most = dollars(self.most_cost + self.check_cost)
        if self.has_own_memory and self.most_cost < (self.settings.budget or 0):
            most = f"the budget, or {most} if your memory makes one call a turn"
        if likely := self.forecast:
            basis = "1 earlier reply" if likely.replies == 1 else f"{likely.replies:,} earlier replies"
            if likely.is_rough:
                basis += " at other lengths or settings"
            expected = dollars(min(likely.cost, self.most_cost))
            return f"about {expected} expected from its {basis}, and at most {most}"
        if self.tariff:
            return f"from about {dollars(self.least_cost)} to at most {most}"
        return "free" if self.model.free else "unknown"

    def summary(self) -> dict[str, str]:
        facts = {
            "Model": self.model.name,
            "Mode": self.mode.name,
            **({"Problems": self.grid.flags()} if self.grid else {}),
            "Family": " and ".join(sorted(self.families)),
            "New calls": f"{self.new:,}",
            "Cached calls": f"{self.cached:,}",
            "Will not fit": f"{self.too_long:,}",
            "Input tokens": f"{self.input_tokens:,}" + ("" if self.tokens_exact else " (estimate)"),
            "Cost": self.cost,
        }
        if self.may_cost:
            facts["Budget"] = "none" if self.settings.budget is None else dollars(self.settings.budget)
        if self.settings.minutes is not None:
            facts["Minutes"] = f"{self.settings.minutes:g}"
            if self.whole_run and self.earlier.seconds:
                facts["Minutes"] += f", of which {self.earlier.seconds / 60:.1f} are used"
        prices = dict.fromkeys(map(_price_of, self.subjects))
        if any(subject.tariff for subject in self.subjects):
            facts["Price"] = "; ".join(prices)
        if self.earlier.dollars:
            counts = "which the budget includes" if self.whole_run else "which the budget leaves out"
            facts["This run so far"] = self.earlier.text + ("" if self.settings.budget is None else f", {counts}")
        if self.objections:
            facts["Turned down"] = f"{self.objections.total():,}: {self.objections.most_common(1)[0][0]}"
        return facts | self.remarks

    @property
    def remarks(self) -> dict[str, str]:
        """The summary's sentences, as against its figures."""
        is_all_stored = self.stored_days and not self.new and not self.notes
        if is_all_stored:
            return {"Stored": nothing_new(self.stored_days)}
        return self.notes | self.model.advice(part_of(self.settings, Protocol), self.mode)

    @property
    def command(self) -> str:
        """The command that would make this plan; empty if its prompts or its model exist only in Python."""
        if not self.grid or self.model.name.startswith("function/"):
            return ""
        asked = replace(self.settings.without_terms(), mode=self.mode.name, timeout=self.settings.timeout)
        return f"{shlex.join(['statebench', 'run', self.model.name, *as_flags(asked)])} {self.grid.flags()}"

    def __repr__(self) -> str:
        return "\n".join(f"{label}: {value}" for label, value in self.summary().items())


def _price_of(subject: Subject) -> str:
    name = subject.model.name
    if price := subject.settings.price:
        return f"${price[0]:g} in, ${price[1]:g} out per million tokens, as given for {name}"
    if subject.tariff:
        read, written = (1_000 * subject.tariff.quote(*tokens) for tokens in ((1_000, 0), (0, 1_000)))
        return f"${read:g} in, ${written:g} out per million tokens, as listed for {name}"
    return f"{name} is free" if subject.model.free else f"unknown for {name}"


def made_when(days: Collection[str]) -> str:
    return f"on {min(days)}" if len(days) == 1 else f"from {min(days)} to {max(days)}"


def nothing_new(days: Collection[str], is_checked: bool = False) -> str:
    said = f"No reply is new: all come from the store, and were made {made_when(days)}."
    if is_checked:
        return f"{said} The server check found no change. To ask everything anew, give a --variant."
    return f"{said} If something else is behind the model's name now, say so with --variant, and it is asked again."


def plan_round(subject: Subject, batches: Sequence[Batch], store: Store, channel: Channel, reuses: bool = True) -> Plan:
    model, plan = subject.model, Plan(*subject, batches)
    total = sum(len(batch.prompts) for batch in batches) * plan.settings.repeats
    if not 0 < total <= MAX_TRIALS:
        raise WorkbenchError(f"A run holds 1 to {MAX_TRIALS:,} trials, and this one has {total:,}. Change its size.")
    keys: set[str] = set()
    kept, characters = [], 0
    for question in plan.questions():
        prompt, request, key, condition = question
        characters += len(prompt.prefix)
        if total <= _KEPT_QUESTIONS and characters <= _KEPT_CHARACTERS:
            kept.append(question)
        channel.check()
        channel.status = f"Checking prompt {len(plan.steps) + 1:,} of {total:,}"
        problem = prompt.problem
        # The same trials make the same run, so that repeating a command resumes it.
        plan.run_id = digest(plan.run_id, trial_id(key, problem, prompt.format, condition))
        plan.cells[Cell(problem.tier, prompt.format.name, problem.opening_variables, problem.length)] += 1
        plan.families.add(_family_name(problem))
        stored = store.call(key) if reuses and key not in keys else None
        cached = key in keys or stored is not None
        if stored:
            plan.stored_days.add(stored.answered_at[:10])
            plan.stored_keys.append(key)
        requests = [request]
        if request.in_conversation and not cached:
            conversation = plan.conversation(question, store if reuses else None)
            plan.resumes_conversations |= bool(conversation.journal)
            requests = list(conversation.requests())
        sizes = list(map(model.size, requests))
        step = Step(sizes[-1], "" if cached else model.objection(request), cached)
        plan.steps.append(step)
        if cached:
            plan.cached += condition.setup.protocol.turns
        elif step.objection:
            plan.objections[step.objection] += 1
        elif step.size.overflow:
            plan.too_long += 1
        else:
            keys.add(key)
            plan.cached += max(0, condition.setup.protocol.turns - len(requests))
            for request, size in zip(requests, sizes, strict=True):
                _count_new_call(plan, question, request, size)
    if plan.objections.total() == total:
        raise WorkbenchError(plan.objections.most_common(1)[0][0])
    plan.kept = kept if len(kept) == total else None
    channel.status = ""
    return plan


def _family_name(problem: Problem) -> str:
    if problem.is_typed:
        return "your own"
    if problem.family.simple:
        return "simple"
    return "sealed" if problem.family.sealed else "Ai2's (not --sealed)"


def _count_new_call(plan: Plan, question: Question, request: Request, size: Size) -> None:
    plan.new += 1
    plan.input_tokens += size.tokens
    if isinstance(question.condition.setup.protocol.memory, OwnMemory):
        plan.has_own_memory = True
        plan.notes["Memory"] = (
            "These figures allow your memory one call a turn. Its conversations are held one at a time."
        )
    plan.tokens_exact &= size.exact and not request.in_conversation
    if plan.tariff:
        shortest_answer = min(4 * len(request.names), plan.model.max_output_tokens)
        readings = 1 if request.mode.has_reply else len(request.options)
        plan.least_cost += readings * plan.tariff.quote(size.tokens, shortest_answer)
        plan.most_cost += plan.tariff.ceiling(request, plan.model.max_output_tokens)
        plan.least_room = plan.least_room or plan.tariff.lowest_ceiling(request, plan.model)
        problem = question.prompt.problem
        plan.priced_calls[NewCall(question.condition.setup, problem.tier, problem.length, size.tokens, readings)] += 1
    elif plan.settings.budget is not None and not plan.model.free:
        raise WorkbenchError(
            f"No price is known for {plan.model.name}, so a budget cannot be kept. Give its price in dollars per "
            "million input and output tokens, as in --price 2,10."
        )
