"""Training a network from the Lab page, in the background."""

from pathlib import Path
from threading import Lock, Thread

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.extras import require_local
from statebench_core.lab.checkpoints import Progress, free_name, user_folder
from statebench_core.lab.curriculum import standard_test
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.models.base import Channel, Stopped
from statebench_core.problems.tiers import TIERS
from statebench_core.runs.lookup import find_model
from statebench_core.runs.plan import make_plan
from statebench_core.runs.runner import Job
from statebench_core.runs.store import Store
from statebench_core.ui.display import hint, plain
from statebench_core.ui.lab_panels import current_points, tier_curves
from statebench_core.ui.session import not_in_demo, workspace
from statebench_core.views.lab_charts import progress_charts

MAX_STEPS = 100_000
_starting = Lock()


class _Training:
    """Trains, then tests. It belongs to no tab, so a reload or a rerun loses nothing."""

    def __init__(self, recipe: Recipe, store: Store) -> None:
        self.recipe, self.name, self.channel = recipe, free_name(recipe), Channel()
        self.progress: list[Progress] = []
        self.saved, self.failure = False, ""
        self.test: Job | None = None
        self.thread = Thread(target=self._run, args=(user_folder(), store), daemon=True)
        self.thread.start()

    def _run(self, folder: Path, store: Store) -> None:
        try:
            from statebench_core.lab.training import train_and_save

            train_and_save(self.recipe, self.name, folder, self.progress.append, self.channel.stop)
            self.saved = True
            model = find_model(f"lab/{self.name}")
            plan = make_plan(model, standard_test(self.recipe), store, channel=self.channel)
            self.test = Job(plan, store).start()
            while not self.test.wait(0.2).finished:
                if self.channel.stop.is_set():
                    self.test.stop()
            self.failure = self.test.failure
        except Stopped:
            pass
        except WorkbenchError as error:
            self.failure = str(error)
        except Exception as error:
            self.failure = f"Training stopped on an unexpected {type(error).__name__}: {error}"

    def standing(self) -> tuple[float, str]:
        if self.test:
            return self.test.done / self.test.total, f"Testing: {self.test.done} of {self.test.total} problems"
        if self.saved:
            return 0.0, "Getting the test ready"
        step = self.progress[-1].step if self.progress else 0
        return step / self.recipe.steps, f"Training: step {step:,} of {self.recipe.steps:,}"


@st.cache_resource(show_spinner=False)
def _latest() -> dict[Path, _Training]:
    """By the folder that it saves to."""
    return {}


def _running() -> bool:
    latest = _latest().get(user_folder())
    return bool(latest and latest.thread.is_alive())


def training_panel() -> None:
    try:
        not_in_demo("Training")
        require_local("Training")
    except WorkbenchError as error:
        hint(str(error))
        return
    recipe = _recipe_controls()
    if st.button("Train", type="primary", icon=":material/play_arrow:", disabled=_running()):
        with _starting:
            if not _running():
                _latest()[user_folder()] = _Training(recipe, workspace().store)
        st.rerun()
    if latest := _latest().get(user_folder()):
        running = _running()
        st.fragment(_show_training, run_every=1.0 if running else None)(latest, running)
        if not running and latest.test:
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
        "the recorded models. Expect a minute or two. `statebench train` has more settings."
    )
    return Recipe.of(architecture, tier, steps=steps, seed=seed)


def _show_training(training: _Training, was_running: bool) -> None:
    if training.thread.is_alive():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(*training.standing())
            st.button("Stop", on_click=training.channel.stop.set, icon=":material/stop:")
    elif was_running:
        st.rerun()
    elif training.failure:
        st.error(plain(training.failure), icon=":material/error:")
    elif not training.saved:
        st.info("Stopped. No model was saved.")
    elif training.test and training.test.done == training.test.total:
        st.success(f"Saved and tested `lab/{training.name}`. Its curve is the bold one below.")
    else:
        flags = standard_test(training.recipe).flags()
        st.info(f"Saved, but its test was stopped. To finish: `statebench run lab/{training.name} {flags}`")
    if progress := list(training.progress):
        charts = progress_charts(progress, training.recipe.steps)
        descriptions = ("Training loss by step", "Exact match on validation problems by step")
        for column, chart, description in zip(st.columns(2), charts, descriptions, strict=True):
            column.altair_chart(chart, width="stretch", alt=description)
        st.caption("The loss levels off above zero, because the targets are smoothed.")
