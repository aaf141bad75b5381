"""The 4,080 source problems of Ai2's published test set, rebuilt from its seed."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from random import Random
from typing import Any, TypeVar

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.formats.prompt import Prompt, render
from statebench_core.hashing import derive_seed, digest
from statebench_core.problems.family import FILLER_LEVELS, Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec

PRESET = "ai2-test"
NAME, SPLIT, SEED, VALUES = "state-tracking-long-context-v1", "test", 13, 100
VARIABLE_COUNTS = (2, 4, 8, 16)
SAMPLES = 340
CONDITIONS = {
    0: "Length 32, with 13 kinds of filler",
    1: "14 lengths, no filler",
    3: "14 lengths, 25% filler",
}
BUCKETS = (*(2**power for power in range(3, 16)), 64_000)
UNBUCKETED_LENGTH = 32

Filler = tuple[float, str | None]
Item = TypeVar("Item")
_NO_FILLER: Filler = (0.0, None)


@dataclass(frozen=True)
class Source:
    """One source problem of a dataset. `bucket` is Ai2's `target_extra_assignments`."""

    spec: Spec
    bucket: int | None


def _dealt(items: Sequence[Item], total: int, rng: Random) -> list[Item]:
    each, extra = divmod(total, len(items))
    plan = [item for position, item in enumerate(items) for _ in range(each + (position < extra))]
    rng.shuffle(plan)
    return plan


def _fillers(*shares: float) -> list[Filler]:
    return [(share, level) for share in shares for level in FILLER_LEVELS]


@cache
def published_sources(condition: int, variables: int) -> tuple[Source, ...]:
    """In sample order."""
    lengths, fillers = (
        Random(derive_seed(SEED, plan, SPLIT, condition, variables)) for plan in ("assignment-plan", "filler-plan")
    )
    buckets: Sequence[int | None] = _dealt(BUCKETS, SAMPLES, lengths) if condition else [None] * SAMPLES
    if condition == 0:
        filler_plan = _dealt([_NO_FILLER, *_fillers(0.25, 0.5, 0.75, 0.9)], SAMPLES, fillers)
    elif condition == 3:
        hands = {bucket: iter(_dealt(_fillers(0.25), size, fillers)) for bucket, size in Counter(buckets).items()}
        filler_plan = [next(hands[bucket]) for bucket in buckets]
    else:
        filler_plan = [_NO_FILLER] * SAMPLES

    sources = []
    for sample, (bucket, (share, level)) in enumerate(zip(buckets, filler_plan, strict=True)):
        parts = [NAME, SPLIT, "periodic-source", variables, VALUES, condition, sample]
        parts += [bucket] if bucket else []
        parts += [f"{share:.17g}", level] if share else []
        length = bucket or UNBUCKETED_LENGTH
        family = Family(filler=share, filler_level=level)
        spec = Spec("general", variables, length, VALUES, SEED, sample, family, source_id=digest(*parts))
        sources.append(Source(spec, bucket))
    return tuple(sources)


def select_published(
    variables: Collection[int] | None = None,
    lengths: Collection[int] | None = None,
    problems: int | None = None,
    filler: float | None = None,
    filler_level: str | None = None,
    conditions: Collection[int] = tuple(CONDITIONS),
) -> list[Source]:
    """`problems` keeps the first so many that match, for each condition, variable count and length."""
    for name, given, published in (("variables", variables, VARIABLE_COUNTS), ("lengths", lengths, BUCKETS)):
        if missing := set(given or ()) - set(published):
            raise WorkbenchError(
                f"Ai2's test set has no {name} of {min(missing)}. Choose from {', '.join(map(str, published))}."
            )

    def matches(spec: Spec) -> bool:
        return (
            (not lengths or spec.length in lengths)
            and filler in (None, spec.family.filler)
            and filler_level in (None, spec.family.filler_level)
        )

    chosen = []
    taken: Counter[tuple[int, int, int]] = Counter()
    for condition, count in product(conditions, sorted(set(variables or VARIABLE_COUNTS))):
        for source in published_sources(condition, count):
            cell = (condition, count, source.spec.length)
            if matches(source.spec) and taken[cell] != problems:
                taken[cell] += 1
                chosen.append(source)
    if not chosen:
        raise WorkbenchError("No published problem has that filler at those lengths. Choose other lengths or filler.")
    return chosen


@dataclass(frozen=True, repr=False)
class PublishedPrompts:
    """Published sources in our own wording, ready for a run."""

    sources: Sequence[Source]
    tiers: Sequence[str]
    formats: Sequence[Format]
    narrowing: Mapping[str, Any] = field(default_factory=dict)
    """The Grid keywords that chose them."""

    def flags(self) -> str:
        given = dict(self.narrowing)
        if "formats" in given:
            names = (format.name for format in self.formats)
            given["formats"] = tuple(name if name in BUILTIN_FORMATS else f"{name}.toml" for name in names)
        words = []
        for name, value in given.items():
            items = value if isinstance(value, tuple) else (value,)
            words += [f"--{name.replace('_', '-')}", ",".join(map(str, items))]
        return shlex.join([*words, "--preset", PRESET])

    def __repr__(self) -> str:
        return f"<{len(self):,} prompts: {self.flags()}>"

    @property
    def identity(self) -> str:
        return digest([source.spec for source in self.sources], self.tiers, [each.fingerprint for each in self.formats])

    def __len__(self) -> int:
        return len(self.sources) * len(self.tiers) * len(self.formats)

    def __iter__(self) -> Iterator[Prompt]:
        for source, tier in product(self.sources, self.tiers):
            problem = make_problem(source.spec.in_tier(tier))
            yield from (render(problem, format) for format in self.formats)
