"""Training a network from the Lab page, in the background."""

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.extras import require_local
from statebench_core.lab.checkpoints import Progress, free_name, user_folder
from statebench_core.lab.curriculum import standard_test
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.problems.tiers import TIERS
from statebench_core.runs.lookup import find_model
from statebench_core.runs.plan import make_plan
from statebench_core.runs.runner import Job
from statebench_core.store.store import Store
from statebench_core.ui.lab.panels import current_points, tier_curves
from statebench_core.ui.shell.background import Background
from statebench_core.ui.shell.display import hint
from statebench_core.ui.shell.workspace import not_in_demo, workspace
from statebench_core.views.charts.lab import progress_charts

MAX_STEPS = 100_000


class _Training(Background):
    """Trains, then tests."""

    def __init__(self, recipe: Recipe, store: Store) -> None:
        super().__init__()
        self.recipe, self.name = recipe, free_name(recipe)
        self._folder, self._store = user_folder(), store
        self.progress: list[Progress] = []
        self.saved = False
        self.test: Job | None = None

    def work(self) -> None:
        from statebench_core.lab.training import train_and_save

        train_and_save(self.recipe, self.name, self._folder, self.progress.append, self.channel.stop)
        self.saved = True
        plan = make_plan(find_model(f"lab/{self.name}"), standard_test(self.recipe), self._store, channel=self.channel)
        self.test = Job(plan, self._store).start()
        while not self.test.wait(0.2).finished:
            if self.channel.stop.is_set():
                self.test.stop()
        self.failure = self.test.failure

    def standing(self) -> tuple[float, str]:
        if self.test:
            return self.test.done / self.test.total, f"Testing: {self.test.done} of {self.test.total} problems"
        if self.saved:
            return 0.0, "Getting the test ready"
        step = self.progress[-1].step if self.progress else 0
        return step / self.recipe.steps, f"Training: step {step:,} of {self.recipe.steps:,}"

    def show_ending(self) -> None:
        if not self.saved:
            st.info("Stopped. No model was saved.")
        elif self.test and self.test.done == self.test.total:
            st.success(f"Saved and tested `lab/{self.name}`. Its curve is the bold one below.")
        else:
            flags = standard_test(self.recipe).flags()
            st.info(f"Saved, but its test was stopped. To finish: `statebench run lab/{self.name} {flags}`")

    def show(self, was_running: bool) -> None:
        super().show(was_running)
        if progress := list(self.progress):
            charts = progress_charts(progress, self.recipe.steps)
            descriptions = ("Training loss by step", "Exact match on validation problems by step")
            for column, chart, description in zip(st.columns(2), charts, descriptions, strict=True):
                column.altair_chart(chart, width="stretch", alt=description)
            st.caption("The loss levels off above zero, because the targets are smoothed.")


def training_panel() -> None:
    try:
        not_in_demo("Training")
        require_local("Training")
    except WorkbenchError as error:
        hint(str(error))
        return
    recipe = _recipe_controls()
    if st.button("Train", type="primary", icon=":material/play_arrow:", disabled=_Training.is_busy()):
        _Training(recipe, workspace().store).start()
        st.rerun()
    if latest := _Training.latest():
        latest.watch(every_seconds=1.0)
        if latest.test and not _Training.is_busy():
            tier_curves(current_points(), latest.recipe.tier)


def _recipe_controls() -> Recipe:
    names = list(ARCHITECTURES)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        architecture = st.selectbox(
            "Architecture", names, names.index("gdn-signed"), key="lab-architecture", persist_state="session"
        )
        tier = st.selectbox("Tier", TIERS, TIERS.index("general"), key="lab-tier", persist_state="session")
        usual = Recipe.of(architecture, tier)
        steps = st.number_input("Steps", 1, MAX_STEPS, usual.steps, 100, key=f"lab-steps-{tier}")
        seed = st.number_input("Seed", 0, 1_000_000, usual.seed, key="lab-seed", persist_state="session")
    st.caption(
        f"{ARCHITECTURES[architecture]} It trains on lengths up to {usual.length}, then takes the same test as "
        "the recorded models. Expect one to three minutes. `statebench train` has more settings."
    )
    return Recipe.of(architecture, tier, steps=steps, seed=seed)
