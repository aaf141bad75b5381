"""Training a network from the Lab page, in the background."""

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.extras import require_local
from statebench_core.lab.checkpoints import Progress, free_name, user_folder
from statebench_core.lab.curriculum import standard_test, standard_tests
from statebench_core.lab.recipe import Recipe
from statebench_core.running.background import Background, Standing
from statebench_core.running.runner import Job
from statebench_core.store.store import Store
from statebench_core.studies.sweep.study import Sweep
from statebench_core.teaching.lab_results import DESIGNS
from statebench_core.ui.lab.results import TESTS, TIER_LABELS, current_points, own_logs, tier_curves
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import hint
from statebench_core.ui.shell.jobs import task_panel
from statebench_core.ui.shell.progress import show_progress
from statebench_core.ui.shell.started import find
from statebench_core.ui.shell.workspace import not_in_demo, workspace
from statebench_core.views.charts.lab import progress_charts
from statebench_core.views.lab_notes import DESIGN_DESCRIPTIONS, steps_note

MAX_STEPS = 100_000
_TICKS_A_PART = 1_000


class _Training(Background):
    """Trains, then tests."""

    def __init__(self, recipe: Recipe, store: Store) -> None:
        self.recipe, self.name = recipe, free_name(recipe)
        super().__init__(f"Training lab/{self.name}")
        self._folder, self._store = user_folder(), store
        self.progress: list[Progress] = []
        self._grids = standard_tests(recipe)
        self.tests: list[Job] = []
        """Those that have begun."""
        self.is_tested = False

    def work(self) -> None:
        from statebench_core.lab.training import train_and_save

        train_and_save(self.recipe, self.name, self._folder, self.progress.append, self.channel.stop)
        for problems in self._grids:
            test = Job(f"lab/{self.name}", Sweep(problems), self._store).start()
            self.tests.append(test)
            while not test.wait(0.2).finished:
                if self.channel.stop.is_set():
                    test.stop()
            self._failure = test.failure
            if test.done < len(problems):
                return
        self.is_tested = True

    def standing(self) -> Standing:
        """One bar for the training and the tests together, with an equal stretch for each."""
        if tests := list(self.tests):
            done, total = tests[-1].done, len(self._grids[len(tests) - 1])
            doing = f"testing: {done} of {total} problems"
        else:
            done, total = self.progress[-1].step if self.progress else 0, self.recipe.total_steps
            doing = f"training: step {done:,} of {total:,}"
        parts = 1 + len(self._grids)
        ticks = round(_TICKS_A_PART * (len(tests) + done / total))
        return Standing(f"Part {len(tests) + 1} of {parts}, {doing}", ticks, _TICKS_A_PART * parts)


def _show_training(training: _Training) -> None:
    show_progress(training)
    is_saved, name, recipe = bool(training.tests), training.name, training.recipe
    if training.finished and not training.failure:
        if not is_saved:
            st.info("Stopped. No model was saved.")
        elif training.is_tested:
            st.success(f"Saved and tested `lab/{name}`. Its curve is the bold one below.")
        else:
            command = f"statebench run lab/{name} {standard_test(recipe).flags()}"
            st.info(f"Saved, but its test was stopped. To finish: `{command}`, and again with `--sealed`.")
    if progress := list(training.progress):
        descriptions = ("Training loss by step", "Exact match on validation problems by step")
        for column, chart, description in zip(
            st.columns(2), progress_charts(progress, recipe.total_steps), descriptions, strict=True
        ):
            column.altair_chart(chart, width="stretch", alt=description)
        st.caption("The error levels off above zero, because the network is taught never to be quite certain.")
    if is_saved and training.finished:
        tier_curves(current_points(TESTS["published"]), recipe.tier)


def training_panel() -> None:
    try:
        not_in_demo("Training")
        require_local("Training")
    except WorkbenchError as error:
        hint(str(error))
        return
    recipe = _recipe_controls()
    task_panel("training", "Train", recipe, lambda: _Training(recipe, workspace().store), _show_training)
    if not find("training", recipe) and (saved := [name for name, log in own_logs().items() if log.recipe == recipe]):
        st.success(f"This network was trained before, and is saved as `lab/{saved[-1]}`. Its curve is the bold one.")
        tier_curves(current_points(TESTS["published"]), recipe.tier)


def _recipe_controls() -> Recipe:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        architecture = bound.select("Design", DESIGNS, "gdn-signed", key="lab-architecture")
        tier = bound.select("Tier", TIER_LABELS, "general", key="lab-tier")
        usual = Recipe.of(architecture, tier)
        steps = bound.number("Steps", 1, MAX_STEPS, usual.steps, 100, key="lab-steps")
        seed = bound.number("Seed", 0, 1_000_000, usual.seed, key="lab-seed")
    recipe = Recipe.of(architecture, tier, steps=steps, seed=seed)
    st.markdown(f"{DESIGN_DESCRIPTIONS[architecture]} {steps_note(recipe)}")
    st.caption(
        "Then it takes the same tests as the recorded networks: Ai2's problems, and ours with no shortcut. With the "
        "usual number of steps, all this takes two to eight minutes. Another seed gives another random start. "
        "`statebench train` has more settings."
    )
    return recipe
