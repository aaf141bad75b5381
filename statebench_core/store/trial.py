"""The records: a call, a trial that joins a problem to it, and a run of trials."""

from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.modes import MODES
from statebench_core.formats.parsing import parse_prompt
from statebench_core.formats.prompt import Prompt, render
from statebench_core.hashing import digest
from statebench_core.models.base import Model, Reply, Request, Size
from statebench_core.problems.family import Family
from statebench_core.problems.guessers import HARD_TIERS, guess_scores
from statebench_core.problems.problem import Problem, make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.strategies import agreement
from statebench_core.problems.trace import State
from statebench_core.scoring.score import AnswerKey, Score, score
from statebench_core.settings import part_of


def to_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Call:
    reply: Reply
    seconds: float
    cost: float | None
    answered_at: str


@dataclass(frozen=True)
class Run:
    run_id: str
    name: str
    created_at: str
    command: str
    environment: str
    """JSON: library versions and hardware."""


def call_key(model: Model, settings: str, request: Request) -> str:
    """Equal keys mean the very same question to the very same model."""
    format = request.format.fingerprint if model.reads_format else ""
    return digest(model.name, settings, request.mode.name, request.text, *request.options, format, request.repeat)


def trial_id(key: str, subject: "Problem | Trial", format: Format) -> str:
    family = subject.family
    conditions = (subject.tier, family.filler, family.filler_level, family.strict)
    return digest(key, subject.problem_id, format.fingerprint, *conditions)


@dataclass(frozen=True, repr=False)
class Trial:
    """One prompt put to one model. With no call, `failure` is `too-long` or `error`, and `reason` says why."""

    trial_id: str
    call_key: str
    model: str
    mode: str
    settings: str
    repeat: int
    problem_id: str
    tier: str
    format: Format
    variables: int
    values: int | None
    length: int
    filler: float
    filler_level: str | None
    strict: bool
    dependency: int
    sensitivity: float
    tokens: int
    tokens_exact: bool
    answer: State
    options: tuple[State, ...]
    shortcuts: str
    """JSON: what each guesser scores on these options, on the two tiers that a guesser should not solve."""
    recipe: str
    """JSON: a generated problem's settings, or else the prompt itself."""
    prompt_hash: str
    call: Call | None = None
    failure: str = "error"
    reason: str = ""

    @classmethod
    def unanswered(cls, prompt: Prompt, request: Request, model: Model, settings: str, size: Size) -> "Trial":
        problem = prompt.problem
        key = call_key(model, settings, request)
        guessable = request.options and problem.tier in HARD_TIERS
        recipe: dict[str, Any]
        if problem.spec:
            given = vars(problem.family) | {field.name: getattr(problem.spec, field.name) for field in fields(Spec)}
            recipe = {"spec": {name: value for name, value in given.items() if value is not None and name != "family"}}
        else:
            recipe = {"prefix": prompt.prefix, "completion": prompt.completion, "choices": prompt.choices}
        return cls(
            trial_id=trial_id(key, problem, prompt.format),
            call_key=key,
            model=model.name,
            mode=request.mode.name,
            settings=settings,
            repeat=request.repeat,
            problem_id=problem.problem_id,
            tier=problem.tier,
            format=prompt.format,
            variables=problem.variables,
            values=problem.values,
            length=problem.length,
            filler=problem.family.filler,
            filler_level=problem.family.filler_level,
            strict=problem.family.strict,
            dependency=problem.metrics.max_dependency,
            sensitivity=round(problem.metrics.coverage, 6),
            tokens=size.tokens,
            tokens_exact=size.exact,
            answer=problem.answer,
            options=problem.options if request.options else (),
            shortcuts=to_json(guess_scores(problem) if guessable else {}),
            recipe=to_json(recipe),
            prompt_hash=digest(request.text)[:12],
        )

    def answered(self, call: Call) -> "Trial":
        counted = call.reply.input_tokens
        return replace(self, call=call, tokens=counted or self.tokens, tokens_exact=bool(counted) or self.tokens_exact)

    def failed(self, failure: str, reason: str) -> "Trial":
        return replace(self, failure=failure, reason=reason)

    @property
    def family(self) -> Family:
        return part_of(self, Family)

    @property
    def key(self) -> AnswerKey:
        names = self.format.names(self.variables, has_scratch=len(self.answer) > self.variables)
        return AnswerKey(self.format, names, self.answer, self.options)

    @property
    def chance(self) -> float:
        """How often a blind guess is wholly right."""
        return 1 / len(self.options) if self.options else self.variable_chance ** len(self.answer)

    @property
    def variable_chance(self) -> float:
        if self.options:
            return sum(agreement(self.answer, self.options)) / (len(self.answer) * len(self.options))
        return 1 / self.values if self.values else 0.0

    @cached_property
    def score(self) -> Score:
        if self.call is None:
            return Score(self.failure, variable_accuracy=None, detail=self.reason)
        return score(self.call.reply, self.key, MODES[self.mode])

    @property
    def outcome(self) -> str:
        return self.score.outcome

    @property
    def reply(self) -> str:
        return self.call.reply.text if self.call else ""

    def prompt(self) -> Prompt:
        """The prompt that was sent, rebuilt from the recipe and checked against its hash."""
        recipe = orjson.loads(self.recipe)
        if "spec" in recipe:
            prompt = render(make_problem(Spec.from_flat(recipe["spec"])), self.format)
        else:
            trace = parse_prompt(recipe["prefix"], self.format)
            conditions = (self.values, self.family)
            problem = Problem(self.problem_id, self.tier, trace, self.answer, self.options, *conditions)
            prompt = Prompt(problem, self.format, recipe["prefix"], recipe["completion"], tuple(recipe["choices"]))
            prompt = prompt if self.options else replace(prompt, choices=())
        if digest(prompt.text(self.mode))[:12] != self.prompt_hash:
            raise WorkbenchError(
                f"The recipe of trial {self.trial_id} no longer gives the prompt that was sent. "
                "If it was imported from an edited file, import the original."
            )
        return prompt

    def __repr__(self) -> str:
        return f"<Trial {self.model}, {self.tier}, {self.format.name}, length {self.length:,}: {self.outcome}>"
