"""Over many maps: how much belief in the truth survives each kind of line."""

from collections.abc import Iterator, Sequence

import pandas as pd

from statebench_core.analysis.statistics import effective_count, wilson
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT
from statebench_core.studies.beliefs.maps import BeliefMap

_WRITES = {CONSTANT: "a constant", COPY: "a copy", INCREMENT: "an addition"}
_FILLER = "a filler line"
_WAITS = {count: f"{count} untouched line{'' if count == 1 else 's'}" for count in (1, 2, 4, 8, 16, 32)}
EVENTS = (*_WRITES.values(), _FILLER, *_WAITS.values())
# With less belief than this to lose, the share that is left of it says nothing.
_LEAST_BELIEF = 0.01


def _passages(map: BeliefMap) -> Iterator[tuple[str, float, float]]:
    """Each event, with the probability of the truth before it and after it."""
    trace, names = map.program.trace, map.program.names
    cells = map.cells
    belief = dict(zip(zip(cells["position"], cells["variable"], strict=True), cells["probability"], strict=True))
    after_statement = {cut.statements: cut.position for cut in map.cuts if not cut.is_filler}

    def passage(event: str, before: tuple[int, str], after: tuple[int, str]) -> Iterator[tuple[str, float, float]]:
        if before in belief and after in belief:
            yield event, belief[before], belief[after]

    for cut in map.cuts:
        here = cut.position
        if cut.is_filler:
            for name in names:
                yield from passage(_FILLER, (here - 1, name), (here, name))
            continue
        [(kind, target, operand)] = trace.lines(cut.statements - 1, cut.statements)
        written = here, names[target]
        if kind != CONSTANT:
            yield from passage(_WRITES[kind], (here - 1, names[operand if kind == COPY else target]), written)
        elif written in belief:
            # The line itself states the value, so all of it is there to be had.
            yield _WRITES[kind], 1.0, belief[written]
        for count, event in _WAITS.items():
            later = after_statement.get(cut.statements + count)
            if later and target not in trace.targets[cut.statements : cut.statements + count]:
                yield from passage(event, written, (later, names[target]))


def survival(maps: Sequence[BeliefMap]) -> pd.DataFrame:
    """`survives` is the share of the model's belief in the true value that is left after a line.

    It is the sum of min(before, after) over the sum of before, so a gain in one case never hides a loss in another.

    Formats and tiers are kept apart. The interval is that of an accuracy, with problems as the unit.
    """
    rows = [(map.label, map.tier, map.problem_id, *passage) for map in maps for passage in _passages(map)]
    passages = pd.DataFrame(rows, columns=["format", "tier", "problem_id", "event", "before", "after"])
    passages["kept"] = passages[["before", "after"]].min(axis=1)
    summary = []
    for (format, tier), panel in passages.groupby(["format", "tier"], sort=False):
        for event in EVENTS:
            cases = panel[panel["event"] == event]
            if cases.empty:
                continue
            problems = cases.groupby("problem_id")[["before", "kept"]].sum()
            shares = _surviving(problems, len(cases)) if cases["before"].mean() >= _LEAST_BELIEF else (None,) * 3
            means = cases["before"].mean(), cases["after"].mean()
            summary.append((format, tier, event, *means, *shares, len(cases), len(problems)))
    columns = ["format", "tier", "event", "before", "after", "survives", "low", "high", "cases", "problems"]
    return pd.DataFrame(summary, columns=columns).astype({"survives": float, "low": float, "high": float})


def _surviving(problems: pd.DataFrame, cases: int) -> tuple[float, float, float]:
    total = problems["before"].sum()
    share = problems["kept"].sum() / total
    variance = ((problems["kept"] - share * problems["before"]) ** 2).sum() / total**2
    low, high = wilson(share, effective_count(share, variance, len(problems), cases))
    return share, float(low), float(high)


def survival_sentence(summary: pd.DataFrame) -> str:
    """For each format and tier: the kinds of statement, and the shortest and longest wait."""
    said = []
    for (format, tier), panel in summary.dropna(subset="survives").groupby(["format", "tier"], sort=False):
        is_wait = panel["event"].isin(_WAITS.values())
        told = pd.concat([panel[~is_wait], panel[is_wait].head(1), panel[is_wait].tail(1)]).drop_duplicates("event")
        shares = (
            f"{share:.0%} survives {event} ({low:.0%} to {high:.0%})"
            for event, share, low, high in told[["event", "survives", "low", "high"]].itertuples(index=False)
        )
        said.append(f"As {format}, on {panel['problems'].max():,} {tier} problems: {', '.join(shares)}.")
    return "\n".join(said)
