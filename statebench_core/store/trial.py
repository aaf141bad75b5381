"""The records: a call, and the trial that joins a problem to it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import starmap
from typing import Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import sendable
from statebench_core.formats.asking.modes import BELIEFS, STORED_MODES
from statebench_core.formats.asking.protocol import Message, Protocol, with_replies
from statebench_core.formats.format import Format
from statebench_core.formats.parsing import parse_prompt
from statebench_core.formats.prompt import MAP, RESULT, TYPED, Prompt, render
from statebench_core.hashing import digest
from statebench_core.models.base import Model, Reply, Request, Size
from statebench_core.problems.guessers import chance
from statebench_core.problems.problem import Problem, make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.trace import State
from statebench_core.scoring.reply_text import as_history
from statebench_core.scoring.score import AnswerKey, Score, score
from statebench_core.store.condition import Condition, Setup
from statebench_core.store.derived.shortcuts import shortcuts_of

TURN, MEMORY, REWRITE, BEFORE, AFTER = PURPOSES = "", "memory", "rewrite", "before", "after"
"""`BEFORE` and `AFTER` are the side questions around a rewrite."""


def to_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def precise_now() -> str:
    """For replies and starts, whose order matters even within a second. As text, it sorts rightly among `now`'s."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Call:
    reply: Reply
    seconds: float
    cost: float | None
    answered_at: str
    earlier: tuple["Call", ...] = ()
    """For a conversation, all that came before the last turn. Its usage, time and cost are part of this call's."""
    purpose: str = TURN
    """What one of those earlier entries was for."""
    messages: tuple[tuple[str, str], ...] = ()
    """What a memory asked; or for a rewrite, which is no call, the history that it gave."""

    @property
    def prompt_tokens(self) -> int | None:
        """Of the last request alone."""
        total = self.reply.input_tokens
        return total and total - sum(call.reply.input_tokens or 0 for call in self.earlier)


def call_key(model: Model, setup: Setup, request: Request) -> str:
    """Equal keys mean the very same question to the very same model."""
    format = request.format.fingerprint if model.reads_format else ""
    asked = [request.mode.name, _sent(request.messages), *request.options, format, request.repeat]
    if request.temperature is not None:
        asked.append(f"temperature={request.temperature}")
    if setup.protocol.memory or setup.protocol.side_questions:
        asked.append(f"memory={setup.protocol.memory}, side questions={setup.protocol.side_questions}")
    if setup.variant:
        asked.append(f"variant={setup.variant}")
    return digest(model.name, setup.settings, *asked)


def _sent(messages: Sequence[Message]) -> str:
    """A lone message stands for itself, so that its key does not depend on how conversations are spelled."""
    return messages[0].content if len(messages) == 1 else to_json([message[:2] for message in messages])


def trial_id(key: str, subject: "Problem | Trial", format: Format, condition: Condition) -> str:
    return trial_id_of(key, subject.problem_id, format.fingerprint, subject.tier, condition)


def trial_id_of(key: str, problem_id: str, format_id: str, tier: str, condition: Condition) -> str:
    return digest(key, problem_id, format_id, tier, *condition.id_parts)


def _recipe(prompt: Prompt) -> str:
    if spec := prompt.problem.spec:
        own = {field.name: getattr(spec, field.name) for field in fields(spec) if field.name != "family"}
        settings = own | vars(prompt.problem.family)
        return to_json({"spec": {name: value for name, value in settings.items() if value is not None}})
    return to_json({"prefix": prompt.prefix, "completion": prompt.completion, "choices": prompt.choices})


@dataclass(frozen=True, repr=False)
class Trial:
    """One prompt put to one model. With no call, `failure` is `too-long` or `error`, and `reason` says why.

    The fields that have a column's name hold what `columns` says.
    """

    trial_id: str
    call_key: str
    condition: Condition
    repeat: int
    problem_id: str
    tier: str
    format: Format
    variables: int
    values: int | None
    length: int
    dependency: int
    sensitivity: float
    tokens: int
    tokens_exact: bool
    answer: State
    options: tuple[State, ...]
    arrival_shares: tuple[float, ...]
    """With newcomers, how far into the program each register arrives."""
    shortcuts: str
    variable_shortcuts: str | None
    recipe: str
    """JSON: a generated problem's settings, or else the prompt itself."""
    prompt_hash: str
    role: str = RESULT
    parent_id: str | None = None
    parent_wording: str | None = None
    call: Call | None = None
    failure: str = "error"
    reason: str = ""
    turns_so_far: tuple[Call, ...] = ()
    """For a conversation that has not reached its end: the turns from which another run goes on."""

    @classmethod
    def unanswered(cls, prompt: Prompt, request: Request, key: str, condition: Condition, size: Size) -> "Trial":
        problem = prompt.problem
        shortcuts, variable_shortcuts = shortcuts_of(problem, bool(request.options))
        return cls(
            trial_id=trial_id(key, problem, prompt.format, condition),
            call_key=key,
            condition=condition,
            repeat=request.repeat,
            problem_id=problem.problem_id,
            tier=problem.tier,
            format=prompt.format,
            variables=problem.opening_variables,
            values=problem.values,
            length=problem.length,
            dependency=problem.metrics.max_dependency,
            sensitivity=round(problem.metrics.coverage, 6),
            tokens=size.tokens,
            tokens_exact=size.exact,
            answer=problem.answer,
            options=problem.options if request.options else (),
            arrival_shares=problem.arrival_shares if problem.family.newcomers else (),
            shortcuts=shortcuts,
            variable_shortcuts=variable_shortcuts,
            recipe=_recipe(prompt),
            prompt_hash=digest(_sent(request.messages))[:12],
            role=MAP if request.mode is BELIEFS else prompt.role,
            parent_id=prompt.parent_id,
            parent_wording=prompt.parent_wording,
        )

    def answered(self, call: Call) -> "Trial":
        tokens, is_exact = call.prompt_tokens or self.tokens, bool(call.prompt_tokens) or self.tokens_exact
        return replace(self, call=call, tokens=tokens, tokens_exact=is_exact, turns_so_far=())

    def failed(self, failure: str, reason: str) -> "Trial":
        return replace(self, failure=failure, reason=reason)

    @property
    def model(self) -> str:
        return self.condition.setup.model

    @property
    def mode(self) -> str:
        return self.condition.setup.mode

    @property
    def settings(self) -> str:
        return self.condition.setup.settings

    @property
    def protocol(self) -> Protocol:
        return self.condition.setup.protocol

    @cached_property
    def spec(self) -> Spec | None:
        """None if the problem was not generated."""
        settings = orjson.loads(self.recipe).get("spec")
        return replace(Spec.from_flat(settings), family=self.condition.family) if settings else None

    @property
    def index(self) -> int:
        """Which of its seed's problems this is; -1 if it was not generated."""
        return self.spec.index if self.spec else -1

    @property
    def journal(self) -> tuple[Call, ...]:
        """A conversation's earlier turns, with what its memory did between them."""
        return self.call.earlier if self.call else self.turns_so_far

    @property
    def earlier_turns(self) -> tuple[Call, ...]:
        return tuple(call for call in self.journal if call.purpose == TURN)

    @property
    def key(self) -> AnswerKey:
        newcomers = self.condition.family.newcomers
        everyone = self.variables + newcomers
        names = self.format.names(everyone, has_scratch=len(self.answer) > everyone)
        return AnswerKey(self.format, names, self.answer, self.options, lists_names=not newcomers)

    @property
    def chance(self) -> float:
        """How often a blind guess is wholly right."""
        return chance(self.answer, self.options, self.values).exact

    @property
    def variable_chance(self) -> float:
        return chance(self.answer, self.options, self.values).per_variable

    @cached_property
    def score(self) -> Score:
        if self.call is None:
            return Score(self.failure, variable_accuracy=None, detail=self.reason)
        return score(self.call.reply, self.key, STORED_MODES[self.mode])

    @property
    def outcome(self) -> str:
        return self.score.outcome

    @property
    def reply(self) -> str:
        return self.call.reply.text if self.call else ""

    def rebuilt_problem(self) -> Problem:
        recipe, family = orjson.loads(self.recipe), self.condition.family
        if "spec" in recipe:
            return make_problem(Spec.from_flat(recipe["spec"]))
        trace = parse_prompt(recipe["prefix"], self.format).with_newcomers(family.newcomers)
        given = self.problem_id, self.tier, trace, self.answer, self.options, self.values, family
        return Problem(*given, is_typed=self.role == TYPED)

    def rebuilt_prompt(self) -> Prompt:
        recipe, problem = orjson.loads(self.recipe), self.rebuilt_problem()
        if "spec" in recipe:
            return render(problem, self.format)
        choices = tuple(recipe["choices"]) if self.options else ()
        return Prompt(problem, self.format, recipe["prefix"], recipe["completion"], choices, role=self.role)

    def _script(self, prompt: Prompt) -> tuple[Message, ...]:
        return self.protocol.messages(prompt, STORED_MODES[self.mode], self.condition.setup.chats)

    def hash_of(self, prompt: Prompt) -> str:
        return digest(_sent(self._script(prompt)))[:12]

    def messages(self) -> tuple[Message, ...]:
        """Those of the last request, or for an unfinished conversation of the next."""
        replies = [Message("assistant", as_history(call.reply.text)) for call in self.earlier_turns]
        whole = with_replies(self._script(self.prompt()), self.protocol.turns, replies)
        rewrites = [call.messages for call in self.journal if call.purpose == REWRITE]
        if rewrites and len(rewrites) == len(replies):
            return tuple(starmap(Message, sendable([*rewrites[-1], whole[-1][:2]])))
        return whole

    def preamble(self) -> tuple[Message, ...]:
        """What comes before a conversation's first turn: the system prompt and the examples."""
        return self._script(self.prompt())[: 1 - 2 * self.protocol.turns]

    def turn_texts(self) -> list[str]:
        """What each turn of a conversation adds."""
        return [message.content for message in self._script(self.prompt())[1 - 2 * self.protocol.turns :: 2]]

    def prompt(self) -> Prompt:
        """The prompt that was sent, rebuilt from the recipe and checked against its hash."""
        prompt = self.rebuilt_prompt()
        if self.hash_of(prompt) != self.prompt_hash:
            raise WorkbenchError(
                f"The recipe of trial {self.trial_id} no longer gives the prompt that was sent. "
                "If it was imported from an edited file, import the original."
            )
        return prompt

    def __repr__(self) -> str:
        return f"<Trial {self.model}, {self.tier}, {self.format.name}, length {self.length:,}: {self.outcome}>"
