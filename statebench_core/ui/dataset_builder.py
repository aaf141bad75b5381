"""Building a dataset from the Data page, in the background."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Thread

import streamlit as st

from statebench_core.datasets import ai2_test
from statebench_core.datasets.build import Rendering, build_dataset
from statebench_core.datasets.splits import Splits
from statebench_core.datasets.token_counts import token_counter
from statebench_core.errors import WorkbenchError
from statebench_core.formats.fitting import MAX_FIT_TOKENS, fit_grid
from statebench_core.formats.grid import MAX_PROBLEMS, Grid
from statebench_core.locations import home
from statebench_core.models.base import Channel, Stopped
from statebench_core.ui.display import plain
from statebench_core.ui.session import not_in_demo

Sources = tuple[Splits | list[ai2_test.Source], str]


class _Build:
    def __init__(self, out: Path, build: Callable[..., None]) -> None:
        self.out, self.channel = out, Channel()
        self.share, self.failure = 0.0, "The build ended unexpectedly, and nothing was written."
        self.thread = Thread(target=self._run, args=(build,), daemon=True)
        self.thread.start()

    def _run(self, build: Callable[..., None]) -> None:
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


def _source_controls(prompts: Grid | ai2_test.PublishedPrompts, tokenizer: str | None) -> Callable[[], Sources]:
    """The sources and their description come on demand, since fitting a length can take a while."""
    if not isinstance(prompts, Grid):
        help = "Several gigabytes as JSONL; choose Parquet."
        if st.toggle("All 4,080 sources, whatever the grid says", help=help):
            return lambda: (ai2_test.select_published(), f"--preset {ai2_test.PRESET}")
        return lambda: (list(prompts.sources), f"--preset {ai2_test.PRESET}, narrowed")
    validation = st.number_input("Validation problems a cell", 0, MAX_PROBLEMS, 0)
    train = st.number_input("Training problems a cell", 0, MAX_PROBLEMS, 0)
    tokens = st.number_input("Fit the length to tokens", 1, MAX_FIT_TOKENS, None, placeholder="no: use Lengths")

    def sources() -> Sources:
        lengths = (fit_grid(prompts, tokens, token_counter(tokenizer)),) if tokens else prompts.lengths
        splits = Splits(replace(prompts, lengths=lengths), validation, train)
        return splits, splits.flags()

    return sources


def build_panel(prompts: Grid | ai2_test.PublishedPrompts) -> None:
    not_in_demo("Building datasets")
    sizes, files, place = (st.container(horizontal=True, vertical_alignment="bottom") for _ in range(3))
    help = "Any Hugging Face tokenizer, such as allenai/Olmo-3-1025-7B."
    tokenizer = files.text_input("Tokenizer", placeholder="none: estimate", help=help).strip() or None
    parquet = files.selectbox("Files", ["JSONL", "Parquet"]) == "Parquet"
    shards = files.number_input("Shards", 1, 10_000, 1, help="To spread one dataset over several machines.")
    shard = files.number_input("Build shard", 1, shards, 1) if shards > 1 else 1
    with sizes:
        chosen_sources = _source_controls(prompts, tokenizer)
    out = Path(place.text_input("Folder", str(home() / "datasets" / "my-dataset")).strip().strip('"') or ".")
    overwrite = place.checkbox("Replace a dataset that is there")

    def build(progress: Callable[[int, int], None]) -> None:
        sources, settings = chosen_sources()
        strict = isinstance(prompts, Grid) and prompts.strict
        rendering = Rendering(tuple(prompts.tiers), tuple(prompts.formats), strict, tokenizer)
        build_dataset(
            out,
            sources,
            rendering,
            settings=settings,
            parquet=parquet,
            shard=(shard, shards),
            overwrite=overwrite,
            progress=progress,
        )

    latest = _latest().get(home())
    is_building = bool(latest and latest.thread.is_alive())
    if st.button("Build the dataset", type="primary", disabled=is_building):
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
