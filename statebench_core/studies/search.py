"""What the studies that choose their own lengths have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.choices import Curves, SealedByDefault, sealed_by_default
from statebench_core.formats.grid import Grid
from statebench_core.hashing import digest
from statebench_core.problems.spec import (
    MAX_LENGTH,
    MIN_LENGTH,
    SIMPLE_VARIABLES,
    SMALLEST_SEALED,
    Spec,
    shortest_length,
)
from statebench_core.problems.tiers import TIERS
from statebench_core.running.run_settings import Order
from statebench_core.settings import Setting, as_flags, offered
from statebench_core.store.condition import Setup
from statebench_core.studies.study import Study

MaxLength = Annotated[int, Setting("Longest length", "Try nothing longer.", MIN_LENGTH, MAX_LENGTH)]


class _NotGiven(int):
    """A default that can be told from the same number when a user gives it."""


USUAL_VARIABLES = _NotGiven(Spec.variables)


@dataclass(frozen=True, kw_only=True)
class Search(Study, SealedByDefault, Curves):
    is_open_ended = True

    variables: Annotated[
        int | Iterable[int],
        Setting("Variables", "How many. Simple problems have four, unless this is given.", each=int),
    ] = USUAL_VARIABLES
    max_length: MaxLength = 64_000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.variables is USUAL_VARIABLES:
            self._set(variables=SIMPLE_VARIABLES if self.simple else Spec.variables)
        grid = self.grid
        self._set(tiers=grid.tiers, formats=grid.formats, variables=grid.variables, sealed=grid.family.sealed)
        check_range("The longest length", self.max_length, shortest_length(grid.family), MAX_LENGTH)
        if len(grid.variables) > 1:
            raise WorkbenchError("A search is for one number of variables. Give one, and search again for another.")
        if len({format.name for format in grid.formats}) < len(grid.formats):
            raise WorkbenchError("Two of these formats have the same name. Rename one, to tell their curves apart.")

    @cached_property
    def grid(self) -> Grid:
        """The kind of its problems. The grid's own lengths and size are not used."""
        return Grid(**sealed_by_default({field.name: getattr(self, field.name) for field in offered(Curves)}))

    @cached_property
    def simple_grid(self) -> Grid | None:
        """The problems to step down to where the shortest sealed ones are too hard. None if there are none."""
        if not self.grid.family.sealed or self.newcomers:
            return None
        variables = SIMPLE_VARIABLES if self.grid.variables == (Spec.variables,) else self.grid.variables
        return self.grid.changed(sealed=False, simple=True, variables=variables)

    def stored_options(self) -> dict[str, Any]:
        """With no filler its level means nothing, and must not keep a page from finding a command's run."""
        return super().stored_options() | ({} if self.filler else {"filler_level": None})

    @property
    def options(self) -> dict[str, Any]:
        """Those that every search has, for making another kind of search of the same problems."""
        return {field.name: getattr(self, field.name) for field in offered(Search)}

    @property
    def changing_tiers(self) -> list[str]:
        """Its tiers from the easiest, without the one whose values never change, unless that is the only one."""
        return [tier for tier in TIERS[1:] if tier in self.grid.tiers] or [TIERS[0]]

    def shortest(self, grid: Grid, setup: Setup) -> int:
        shortest = max(shortest_length(grid.family), setup.protocol.shortest_length)
        if shortest > self.max_length:
            raise WorkbenchError(f"So many turns need a length of {shortest:,}. Raise --max-length, or use fewer.")
        return shortest

    def ladder(self, tier: str, setup: Setup) -> list[Spec]:
        """A kind of problem at each doubling of the length, from the easiest: simple ones, and then the study's own."""

        def steps(grid: Grid, longest: int) -> list[Spec]:
            shortest = self.shortest(grid, setup)
            doublings = (2**power for power in range(longest.bit_length()))
            lengths = sorted({shortest, longest, *(length for length in doublings if length > shortest)})
            return [
                grid.spec(tier, grid.variables[0], length, 0) for length in lengths if shortest <= length <= longest
            ]

        simple = steps(self.simple_grid, SMALLEST_SEALED["length"] // 2) if self.simple_grid else []
        return simple + steps(self.grid, self.max_length)

    def identity_for(self, setup: Setup) -> str:
        """The same for the same model and the same kind of problem."""
        who = [setup.model, setup.mode, setup.settings, setup.revision, *as_flags(setup.protocol)]
        who += [setup.variant] if setup.variant else []
        return digest(*who, self.grid.flags(), *(format.fingerprint for format in self.grid.formats))


def asked_once(orders: Sequence[Order], study: str) -> list[Order]:
    """A test that is read as it goes takes one answer to each problem."""
    if orders[0].settings.repeats > 1:
        raise WorkbenchError(f"{study} asks each problem once. Drop --repeats.")
    return list(orders)
