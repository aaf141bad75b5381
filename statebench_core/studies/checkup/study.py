"""One budget, shared among the questions that decide whether a model can be trusted."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, fields, replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.choices import Formats
from statebench_core.formats.prompt import render
from statebench_core.hashing import digest
from statebench_core.models.base import Model, ModelOptions
from statebench_core.output import check_destination, whole_file
from statebench_core.problems.problem import make_problem
from statebench_core.registry import page_of
from statebench_core.running.calls.ledger import Limit
from statebench_core.running.lookup import PROVIDERS, split_name
from statebench_core.running.rounds import Batch, Progress, Round, Subject
from statebench_core.running.run_settings import Order, parse_price
from statebench_core.settings import Setting, as_flags
from statebench_core.store.condition import Setup
from statebench_core.studies.checkup.answers import HEADINGS
from statebench_core.studies.checkup.sheet import Sheet, names_of
from statebench_core.studies.checkup.sitting import PROBLEMS, REMEDY, SHARES, SLIPS, TRACKING, Ask, Sitting, ways
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.studies.horizon.choosing import WIDEST_INTERVAL
from statebench_core.studies.horizon.study import MaxLength, Search
from statebench_core.textfiles import user_path

USUAL_PAGE, PAGE_MARK = "checkup.html", "<title>Check-up"


@dataclass(frozen=True)
class Checkup(Search):
    """Can this model be trusted to keep track of state, and which of two is better? One budget gives one page.

    Any budget gives an answer, and says what it could not afford. A larger one goes on from there.
    """

    name, title, button = "checkup", "Check-up", "Run the check-up"
    picture = "How often each model is right on short tasks, and how often a step slips"
    default_settings: ClassVar = {"mode": "generate"}

    other: str | Model | Order | None = None
    """A second model, to meet the same problems."""
    _: KW_ONLY
    out: Annotated[str | None, Setting("Page", f"Where to write the page. Default: {USUAL_PAGE}.")] = None
    formats: Formats = ("python", "spreadsheet")
    max_length: MaxLength = 4_096
    other_base_url: Annotated[str | None, Setting("Second address", "The second model's, if it has its own.")] = None
    other_variant: Annotated[str | None, Setting("Second variant", "What is behind the second model's name.")] = None
    other_price: Annotated[
        tuple[float, float] | None, Setting("Second price", "The second model's, as for --price.", parse=parse_price)
    ] = None

    def __post_init__(self) -> None:
        self._set(out=str(self.out) if isinstance(self.out, Path) else self.out)
        super().__post_init__()
        if not self.other and (self.other_base_url or self.other_variant or self.other_price):
            raise WorkbenchError("Settings for a second model are given, and no second model. Name it after the first.")

    @classmethod
    def from_flags(cls, problems: dict[str, Any], **options: Any) -> Self:
        if "out" not in options:
            check_destination(Path(USUAL_PAGE), PAGE_MARK)
        return cls(out=options.pop("out", USUAL_PAGE), **options)

    @property
    def label(self) -> str:
        return "check-up"

    def stored_options(self) -> dict[str, Any]:
        """Of the second model, only what tells it from another: its key must not be stored, and its price is a term."""
        other = self._second(self.other.settings) if isinstance(self.other, Order) else None
        told = other and shlex.join([other.name, *as_flags(other.settings.without_terms())])
        return Search.stored_options(replace(self, other=told or self.other, other_price=None, out=None))

    def _second(self, first: Any) -> Order:
        """With the first model's settings, as far as they apply to it."""
        assert self.other
        model, settings = self.other if isinstance(self.other, Order) else (self.other, first)
        if not isinstance(self.other, Order):
            taken = PROVIDERS[split_name(model)[0]][0] if isinstance(model, str) else ()
            dropped: dict[str, Any] = {
                each.name: each.default
                for each in fields(ModelOptions)
                if each.name not in taken or each.name == "revision"
            }
            settings = replace(settings, variant=None, price=None, **dropped)
        own = {"base_url": self.other_base_url, "variant": self.other_variant, "price": self.other_price}
        return Order(model, settings).changed(**{name: value for name, value in own.items() if value})

    def orders(self, order: Order) -> list[Order]:
        if order.settings.repeats > 1:
            raise WorkbenchError("A check-up asks each problem once. Drop --repeats.")
        if self.out:
            check_destination(user_path(self.out))
        if not self.other:
            return [order]
        # A key or an address goes only where it was meant to.
        is_neighbour = isinstance(self.other, str) and self.other.partition("/")[0] == order.name.partition("/")[0]
        first = order.settings if is_neighbour else replace(order.settings, base_url=None)
        second = self._second(first if is_neighbour and not self.other_base_url else replace(first, api_key=None))
        return [order, second.changed(budget=order.settings.budget, minutes=order.settings.minutes)]

    def identity(self, setups: Sequence[Setup]) -> str:
        if len(set(setups)) < len(setups):
            raise WorkbenchError(
                "The two models have the same name and settings. Tell them apart with --other-variant."
            )
        return digest(*(self.horizon().identity([setup]) for setup in setups), self.max_length)

    def notes(self, progress: Progress) -> dict[str, str]:
        models = " and ".join(names_of([subject.setup() for subject in progress.subjects]))
        note = (
            f"For {models}. These figures are for the first round, and going ahead covers the later ones. Where the "
            f"budget allows, each horizon is narrowed to {WIDEST_INTERVAL}×, and each other question takes "
            f"{min(PROBLEMS.values())} to {max(PROBLEMS.values())} problems."
        )
        is_unlimited = progress.limit == Limit() and not all(subject.model.free for subject in progress.subjects)
        return {"Check-up": note + " With no budget, nothing limits what that costs." * is_unlimited}

    def facts(self, progress: Progress) -> dict[str, Any]:
        subjects = progress.subjects
        is_unpriced = [not (each.tariff or each.model.free) for each in subjects]
        if is_unpriced == [False, True] and subjects[0].settings.budget is not None:
            raise WorkbenchError(
                f"No price is known for the second model, {subjects[1].model.name}, so a budget cannot be kept. "
                "Give it in dollars per million input and output tokens, as in --other-price 2,10."
            )
        log, *remedies = ways(own := subjects[0].setup().protocol).items()
        usable = (name for name, way in remedies if way != own and all(_can_follow(each, way) for each in subjects))
        first = render(
            make_problem(
                self.grid.spec(self.grid.tiers[0], self.grid.variables[0], self.lengths(subjects[0].setup())[0], 0)
            ),
            self.grid.formats[0],
        )
        return {
            SLIPS: [subject.mode.has_reply and _can_follow(subject, log[1]) for subject in subjects],
            REMEDY: next(usable, remedies[-1][0]),
            # This also refuses a budget that cannot be kept for want of a price, before either model is paid.
            "ceiling": max(progress.quote(Round([Batch([first])], place)).most_cost for place in range(len(subjects))),
            "command": self._command(subjects),
        }

    def _command(self, subjects: Sequence[Subject]) -> str:
        names, settings = [subject.model.name for subject in subjects], subjects[0].settings
        if any(name.startswith("function/") for name in names):
            return f"sb.checkup({', '.join(name.removeprefix('function/') for name in names)}), with the same keywords"

        def flags(study: Checkup) -> dict[str, str]:
            grid = study.grid
            lists = {"tiers": grid.tiers, "formats": [each.name for each in grid.formats], "variables": grid.variables}
            numbers = {"values": [grid.values], "seed": [grid.seed], "max-length": [study.max_length]}
            return {f"--{name}": ",".join(map(str, items)) for name, items in (lists | numbers).items()}

        usual = flags(Checkup()).items()
        words = [word for flag in flags(self).items() if flag not in usual for word in flag]
        words += [*as_flags(replace(self.grid.family, sealed=False)), *["--no-sealed"] * (not self.sealed)]
        for subject, prefix in zip(subjects, ("--", "--other-"), strict=False):
            own = subject.settings
            given = {
                "base-url": own.base_url,
                "variant": own.variant,
                "price": own.price and ",".join(map(str, own.price)),
            }
            words += chain.from_iterable((prefix + name, value) for name, value in given.items() if value)
        shared = replace(
            settings,
            base_url=None,
            variant=None,
            price=None,
            name=None,
            mode=None if settings.mode == "generate" else settings.mode,
        )
        return shlex.join(["statebench", "checkup", *names, *as_flags(shared), *words])

    def rounds(self, progress: Progress) -> Iterator[Round]:
        sitting = Sitting(self, [subject.setup() for subject in progress.subjects], self.facts(progress))
        # A local model writes a whole batch in little more time than one reply.
        size = 36 if all(subject.model.concurrency >= 32 for subject in progress.subjects) else 8
        # The run begins with a round, even if the store has every answer.
        opening = _next_asks(sitting, TRACKING, size)
        sitting.take(trial for trial in progress.stored() if trial.outcome != "error")
        yield from _carry_out(opening, progress, sitting, _share(progress, TRACKING, sitting.questions))
        before = -1
        # What one question leaves goes to the next, and what the last leaves goes round again.
        while (unfinished := [each for each in sitting.questions if _next_asks(sitting, each, 1)]) and len(
            sitting.taken
        ) > before:
            before = len(sitting.taken)
            for place, question in enumerate(unfinished):
                share = _share(progress, question, unfinished[place:])
                while asks := _next_asks(sitting, question, size):
                    expected = len(sitting.taken) + len(asks)
                    yield from _carry_out(asks, progress, sitting, share)
                    if len(sitting.taken) < expected:
                        break
        if unfinished:
            ask = _next_asks(sitting, unfinished[0], 1)[0]
            raise progress.out_of_budget(progress.quote(Round([_batch(ask)], ask.side.subject)).most_cost)

    def finding(self, evidence: Evidence) -> Finding:
        # A start asks only for what is missing, and the answers rest on the whole run.
        whole = replace(evidence, trial_ids=None)
        sitting = Sitting(self, whole.setups, whole.facts)
        sitting.take(trial for trial in whole.trials if not (trial.turns_so_far and whole.is_partial))
        sheet = Sheet(sitting, whole)
        answers = "\n".join(f"{HEADINGS[line.question]} {line.sentence}" for line in sheet.lines)
        return Finding(whole, sheet.table, answers, sheet.missing, detail=sheet)

    def deliver(self, finding: Finding) -> None:
        if self.out:
            with whole_file(user_path(self.out)) as file:
                file.write(page_of(finding).encode())


def _can_follow(subject: Subject, protocol: Protocol) -> bool:
    with suppress(WorkbenchError):
        return bool(subject.setup(protocol))
    return False


def _share(progress: Progress, question: str, sharing: list[str]) -> Limit:
    spent, part = progress.spent(), SHARES[question] / sum(SHARES[each] for each in sharing)
    used = spent.dollars, spent.seconds
    return Limit(*(mine + part * (limit - mine) for mine, limit in zip(used, progress.limit, strict=True)))


def _next_asks(sitting: Sitting, question: str, size: int) -> list[Ask]:
    """Whole problems, until each model has about `size` calls."""
    asks: list[Ask] = []
    for subject in sitting.subjects:
        own: list[Ask] = []
        for problem in sitting.waiting(question, subject):
            if len(own := own + problem) >= size * len({ask.side.subject for ask in own}):
                break
        asks += own
    return asks


def _batch(ask: Ask) -> Batch:
    return Batch([render(make_problem(ask.spec), ask.side.format)], ask.side.protocol)


def _carry_out(asks: list[Ask], progress: Progress, sitting: Sitting, share: Limit) -> Iterator[Round]:
    """The second model may go past the share to meet the problems that the first has met, and no others."""
    unmet: set[Any] = set()
    for subject in sitting.subjects:
        own = [ask for ask in asks if ask.side.subject == subject and ask.spec not in unmet]
        if own:
            is_catching_up = subject and any(
                ask.spec == other.spec and not other.side.subject for ask in own for other in asks
            )
            yield Round(list(map(_batch, own)), subject, progress.limit if is_catching_up else share)
            sitting.take(answers := progress.answers())
            met = {(trial.problem_id, trial.tier) for trial in answers}
            unmet |= {ask.spec for ask in own if (ask.spec.problem_id, ask.spec.tier) not in met}
