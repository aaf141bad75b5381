"""Building a dataset from the Data page, in the background."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread

import streamlit as st

from statebench_core.datasets import ai2_test
from statebench_core.datasets.build import Rendering, build_dataset
from statebench_core.datasets.splits import Splits
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import MAX_PROBLEMS, Grid, Prompts
from statebench_core.locations import home
from statebench_core.models.base import Channel, Stopped
from statebench_core.ui.display import plain
from statebench_core.ui.session import not_in_demo


class _Build:
    def __init__(self, out: Path, build: Callable[..., dict[str, object]]) -> None:
        self.out, self.channel = out, Channel()
        self.share, self.failure = 0.0, "The build ended unexpectedly, and nothing was written."
        self.thread = Thread(target=self._run, args=(build,), daemon=True)
        self.thread.start()

    def _run(self, build: Callable[..., dict[str, object]]) -> None:
        try:
            build(progress=self._advance)
            self.failure = ""
        except Stopped:
            self.failure = "Stopped. Nothing was written."
        except WorkbenchError as error:
            self.failure = str(error)

    def _advance(self, done: int, total: int) -> None:
        self.share, self.channel.status = done / total, f"{done:,} of {total:,} source problems"
        self.channel.check()


@st.cache_resource(show_spinner=False)
def _latest() -> dict[Path, _Build]:
    """By data folder. Kept by the server, so that a reload finds the build again."""
    return {}


def build_panel(prompts: Prompts) -> None:
    not_in_demo("Building datasets")
    assert isinstance(prompts, Grid | ai2_test.PublishedPrompts)
    sources: Splits | list[ai2_test.Source]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if isinstance(prompts, Grid):
            validation = st.number_input("Validation problems a cell", 0, MAX_PROBLEMS, 0)
            train = st.number_input("Training problems a cell", 0, MAX_PROBLEMS, 0)
            sources, settings = (
                Splits(prompts, validation, train),
                f"{prompts.flags()} --validation {validation} --train {train}",
            )
        else:
            whole = st.toggle(
                "All 4,080 sources, whatever the grid says",
                help="Several gigabytes as JSONL; choose Parquet.",
            )
            sources = ai2_test.select_published() if whole else list(prompts.sources)
            settings = f"--preset {ai2_test.PRESET}" + ", narrowed" * (not whole)
        tokenizer = st.text_input(
            "Tokenizer",
            placeholder="none: estimate",
            help="Any Hugging Face tokenizer, such as allenai/Olmo-3-1025-7B.",
        )
        file_type = st.selectbox("Files", ["JSONL", "Parquet"])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        out = Path(st.text_input("Folder", str(home() / "datasets" / "my-dataset")).strip().strip('"') or ".")
        overwrite = st.checkbox("Replace a dataset that is there")
    latest = _latest().get(home())
    is_building = bool(latest and latest.thread.is_alive())
    if st.button("Build the dataset", type="primary", disabled=is_building):
        rendering = Rendering(
            tuple(prompts.tiers),
            tuple(prompts.formats),
            isinstance(prompts, Grid) and prompts.strict,
            tokenizer.strip() or None,
        )
        build = partial(
            build_dataset,
            out,
            sources,
            rendering,
            settings=settings,
            parquet=file_type == "Parquet",
            overwrite=overwrite,
        )
        _latest()[home()] = _Build(out, build)
        st.session_state.data_path = str(out)
        st.rerun()
    if latest:
        st.fragment(_show_build, run_every=0.5 if is_building else None)(latest, is_building)


def _show_build(build: _Build, was_building: bool) -> None:
    if build.thread.is_alive():
        st.progress(build.share, build.channel.status)
        st.button("Stop", on_click=build.channel.stop.set, icon=":material/stop:")
    elif was_building:
        st.rerun()
    elif build.failure:
        st.error(plain(build.failure))
    else:
        st.success(plain(f"Built `{build.out}`. Look at it under “Open a dataset”."))
