"""Training a small network."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from statebench_core.lab.checkpoints import Progress
from statebench_core.lab.order import Order
from statebench_core.notebook.running import run
from statebench_core.settings import with_fields_of
from statebench_core.store.store import Store

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class _Arguments(Order):
    store: str | Path | None = None


@dataclass(frozen=True, repr=False)
class Trained:
    model: str
    """The name that `run` takes."""
    sentence: str
    results: "pd.DataFrame | None"
    """Its tests, unless `problems` was 0."""

    def __repr__(self) -> str:
        return self.sentence


@with_fields_of(_Arguments)
def train(given: _Arguments) -> Trained:
    """Train a small network from scratch, save it as lab/NAME, and test it far past its training length."""
    import pandas as pd
    from tqdm.auto import tqdm

    training = given.checked()
    Store(given.store).close()  # A store that cannot be opened should say so before the training.
    with tqdm(total=training.recipe.total_steps, unit="step", disable=None) as bar:

        def show(progress: Progress) -> None:
            bar.set_postfix_str(f"loss {progress.loss:.3f}, validation {progress.accuracy:.0%}", refresh=False)
            bar.update(progress.step - bar.n)

        log = training.carry_out(show)
    tests = [run(training.model, test, store=given.store) for test in training.tests if given.problems]
    results = pd.concat(tests, ignore_index=True) if tests else None
    return Trained(training.model, training.summary(log), results)
