"""All the belief maps of one run, and what they say together."""

from collections.abc import Iterable
from functools import cached_property

import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.store.condition import setup_labels
from statebench_core.store.trial import Trial
from statebench_core.studies.beliefs.maps import belief_maps
from statebench_core.studies.beliefs.survival import survival, survival_sentence

SIDE_BY_SIDE = 8


class Atlas:
    def __init__(self, trials: Iterable[Trial]) -> None:
        self.maps = belief_maps(trials)
        setups = list(dict.fromkeys(each.condition.setup for each in self.maps))
        if len(setups) > 1:
            raise WorkbenchError("These maps are of several models or protocols. Give each a run of its own.")
        self.setup = setup_labels(setups, with_mode=not self.maps[0].is_read)[0]
        self.is_read = self.maps[0].is_read

    @property
    def shows_maps(self) -> bool:
        """Maps of one problem stand side by side. Those of several are summed up."""
        return len({each.problem_id for each in self.maps}) == 1 and len(self.maps) <= SIDE_BY_SIDE

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.concat([each.table for each in self.maps], ignore_index=True)

    @cached_property
    def survival(self) -> pd.DataFrame:
        return survival(self.maps)

    @property
    def titles(self) -> list[str]:
        """What tells each map of one problem from the others."""
        has_tiers = len({each.tier for each in self.maps}) > 1
        return [f"{each.label}, {each.tier}" if has_tiers else each.label for each in self.maps]

    @property
    def sentence(self) -> str:
        if not self.shows_maps:
            return f"{self.setup}, of its belief in the truth.\n{survival_sentence(self.survival)}"
        return "\n".join(
            f"{self.setup} as {title}: {each.sentence}" for title, each in zip(self.titles, self.maps, strict=True)
        )
