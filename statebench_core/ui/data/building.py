"""Building a dataset from the Data page, in the background."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from statebench_core.datasets.ai2 import test_set
from statebench_core.datasets.build.builder import Rendering, build_dataset
from statebench_core.datasets.build.splits import Splits
from statebench_core.datasets.build.token_counts import token_counter
from statebench_core.formats.fitting import MAX_FIT_TOKENS, fit_grid
from statebench_core.formats.grid import MAX_PROBLEMS, Grid
from statebench_core.locations import home
from statebench_core.runs.background import Background, Standing
from statebench_core.ui.shell.display import plain
from statebench_core.ui.shell.jobs import task_panel
from statebench_core.ui.shell.progress import show_progress
from statebench_core.ui.shell.workspace import not_in_demo

Sources = tuple[Splits | list[test_set.Source], str]


class _Build(Background):
    def __init__(self, out: Path, build: Callable[..., None]) -> None:
        super().__init__(f"Building {out.name}")
        self.out, self._build = out, build
        self._standing, self.is_built = Standing("Starting"), False

    def work(self) -> None:
        self._build(progress=self._advance)
        self.is_built = True

    def _advance(self, done: int, total: int) -> None:
        self._standing = Standing(f"{done:,} of {total:,} source problems", done, total)
        self.channel.check()

    def standing(self) -> Standing:
        return self._standing


def _show_build(build: _Build) -> None:
    show_progress(build)
    if build.is_built:
        st.success(plain(f"Built `{build.out}`. Look at it under “Open a dataset”."))
    elif build.finished and not build.failure:
        st.info("Stopped. Nothing was written.")


def _source_controls(prompts: Grid | test_set.PublishedPrompts, tokenizer: str | None) -> Callable[[], Sources]:
    """The sources and their description come on demand, since fitting a length can take a while."""
    if not isinstance(prompts, Grid):
        help = "Several gigabytes as JSONL; choose Parquet."
        if st.toggle("All 4,080 sources, whatever the grid says", help=help):
            return lambda: (test_set.select_published(), f"--preset {test_set.PRESET}")
        return lambda: (list(prompts.sources), f"--preset {test_set.PRESET}, narrowed")
    validation = st.number_input("Validation problems a cell", 0, MAX_PROBLEMS, 0)
    train = st.number_input("Training problems a cell", 0, MAX_PROBLEMS, 0)
    tokens = st.number_input("Fit the length to tokens", 1, MAX_FIT_TOKENS, None, placeholder="no: use Lengths")

    def sources() -> Sources:
        lengths = (fit_grid(prompts, tokens, token_counter(tokenizer)),) if tokens else prompts.lengths
        splits = Splits(prompts.with_lengths(*lengths), validation, train)
        return splits, splits.flags()

    return sources


def build_panel(prompts: Grid | test_set.PublishedPrompts) -> None:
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
        rendering = Rendering(tuple(prompts.tiers), tuple(prompts.formats), tokenizer)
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

    def make() -> _Build:
        st.session_state.data_path = str(out)
        return _Build(out, build)

    task_panel("building", "Build the dataset", (prompts, out), make, _show_build, every=0.5)
