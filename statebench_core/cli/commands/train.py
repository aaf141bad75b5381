"""`statebench train`."""

import typer

from statebench_core.cli.flags import with_flags
from statebench_core.cli.running import run_study
from statebench_core.cli.terminal import INTERRUPTED, progress_bar, say
from statebench_core.lab.checkpoints import Progress, TrainingLog
from statebench_core.lab.order import Order, Training
from statebench_core.running.run_settings import RunSettings
from statebench_core.store.store import Store
from statebench_core.studies.sweep.study import Sweep


@with_flags
def train(*, order: Order) -> None:
    """Train a small network from scratch, save it as lab/NAME, and test it far past its training length."""
    training = order.checked()
    Store().close()  # A store that cannot be opened should say so before the training.
    say(training.summary(_train_in_terminal(training)))
    for test in training.tests:
        command = f"statebench run {training.model} {test.flags()}"
        say(f"Its test, which the Lab page draws: {command}")
        if order.problems:
            run_study(training.model, Sweep(test), RunSettings(), whole_run=False, command=command)


def _train_in_terminal(training: Training) -> TrainingLog:
    reports: list[Progress] = []

    def standing() -> tuple[str, int, int]:
        if not reports:
            return "Training", 0, training.recipe.total_steps
        step, loss, accuracy = reports[-1]
        return f"Training, loss {loss:.3f}, validation {accuracy:.0%}", step, training.recipe.total_steps

    try:
        with progress_bar(standing):
            return training.carry_out(reports.append)
    except KeyboardInterrupt:
        say("Stopped. No model was saved.")
        raise typer.Exit(INTERRUPTED) from None
