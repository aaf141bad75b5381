"""The settings that make problems different in kind. Results of different families are never pooled."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated

from statebench_core.errors import WorkbenchError, warn
from statebench_core.settings import Setting, check_settings

MAX_FILLER = 0.9
MAX_NEWCOMERS = 198
FILLER_LEVELS = ("easy", "medium", "hard")


@dataclass(frozen=True, kw_only=True)
class Family:
    filler: Annotated[
        float, Setting("Filler share", "Share of lines that change nothing, up to 0.9.", high=MAX_FILLER)
    ] = 0.0
    filler_level: Annotated[str | None, Setting("Filler level", "easy, medium or hard.", choices=FILLER_LEVELS)] = (
        "easy"
    )
    strict: Annotated[bool, Setting("Strict", "Draw the solvable tier's deltas independently.")] = False
    sealed: Annotated[
        bool, Setting("Sealed", "Use the workbench's own problems, built to defeat shortcuts, in place of Ai2's.")
    ] = False
    simple: Annotated[
        bool, Setting("Simple", "Use short programs with one change on each line and no scratch variable.")
    ] = False
    newcomers: Annotated[
        int, Setting("Newcomers", "More variables, which arrive later. Our task, not Ai2's.", high=MAX_NEWCOMERS)
    ] = 0
    upfront: Annotated[
        bool, Setting("Upfront", "The newcomers' control: the same statements, with their arrivals moved to the top.")
    ] = False

    def __post_init__(self) -> None:
        check_settings(self)
        if self.simple and self.sealed:
            raise WorkbenchError("A problem is either simple or sealed. Drop --simple or --sealed.")
        if self.simple and self.newcomers:
            raise WorkbenchError("Simple problems have no newcomers. Drop --simple or --newcomers.")

    def as_asked_for(self) -> "Family":
        """Where a user's settings come in. Says so if one of them does nothing."""
        if self.upfront and not self.newcomers:
            warn("--upfront moves the arrivals of newcomers, and there are none. Add --newcomers, or drop it.")
        return self

    @property
    def filler_label(self) -> str:
        return f"{self.filler:.0%} {self.filler_level} filler" if self.filler else "no filler"

    @property
    def traits(self) -> list[str]:
        """What sets these problems apart from Ai2's, besides any filler."""
        traits = [name for name in ("strict", "sealed", "simple") if getattr(self, name)]
        if self.newcomers:
            count = "1 newcomer" if self.newcomers == 1 else f"{self.newcomers} newcomers"
            traits.append(f"{count} upfront" if self.upfront else count)
        return traits

    @property
    def label(self) -> str:
        return ", ".join([self.filler_label, *self.traits])

    @property
    def short_label(self) -> str:
        """Empty for Ai2's problems with no filler."""
        return self.label if self.filler else ", ".join(self.traits)


PLAIN = Family(filler_level=None)


@lru_cache(maxsize=64)
def in_effect(family: Family, tier: str) -> Family:
    """Without the settings that change nothing on this tier, so that equal problems get equal ids."""
    level = (family.filler_level or "easy") if family.filler else None
    strict = family.strict and tier == "solvable" and not (family.sealed or family.simple)
    return replace(family, filler_level=level, strict=strict, upfront=family.upfront and family.newcomers > 0)
