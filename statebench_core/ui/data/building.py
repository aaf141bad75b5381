"""Building a dataset from the Data page, in the background."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from statebench_core.datasets.ai2 import test_set
from statebench_core.datasets.build.builder import Rendering, build_dataset
from statebench_core.datasets.build.chat_length import describe_length
from statebench_core.datasets.build.splits import Splits
from statebench_core.datasets.build.token_counts import token_counter
from statebench_core.datasets.folder import Manifest
from statebench_core.formats.fitting import MAX_FIT_TOKENS, fit_grid
from statebench_core.formats.grid import MAX_PROBLEMS, Grid
from statebench_core.locations import home
from statebench_core.running.background import Background, Standing
from statebench_core.textfiles import user_path
from statebench_core.ui.data.opening import view_of
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain
from statebench_core.ui.shell.jobs import task_panel
from statebench_core.ui.shell.progress import show_progress
from statebench_core.ui.shell.workspace import not_in_demo

Sources = tuple[Splits | list[test_set.Source], str]


@dataclass(frozen=True)
class _Size:
    """What the form adds to the grid."""

    all_published: bool = False
    validation: int = 0
    train: int = 0
    tokens: int | None = None


class _Build(Background):
    def __init__(self, out: Path, build: Callable[..., Manifest]) -> None:
        super().__init__(f"Building {out.name}")
        self.out, self._build = out, build
        self._standing, self.is_built = Standing("Starting"), False
        self.chat_length = ""

    def work(self) -> None:
        self.chat_length = describe_length(self._build(progress=self._advance))
        self.is_built = True

    def _advance(self, done: int, total: int) -> None:
        self._standing = Standing(f"{done:,} of {total:,} source problems", done, total)
        self.channel.check()

    def standing(self) -> Standing:
        return self._standing


def _show_build(build: _Build) -> None:
    show_progress(build)
    if build.is_built:
        st.success(plain(f"Built `{build.out}`. {build.chat_length}".strip()))
        if st.button("Open it", icon=":material/folder_open:"):
            address().go(view_of(build.out))
            st.rerun()
    elif build.finished and not build.failure:
        st.info("Stopped. Nothing was written.")


def _size_controls(prompts: Grid | test_set.PublishedPrompts) -> _Size:
    if not isinstance(prompts, Grid):
        help = "Several gigabytes as JSONL; choose Parquet."
        return _Size(bound.toggle("All 4,080 sources, whatever the grid says", key="build_all", help=help))
    return _Size(
        validation=bound.number("Validation problems a cell", 0, MAX_PROBLEMS, 0, key="build_validation"),
        train=bound.number("Training problems a cell", 0, MAX_PROBLEMS, 0, key="build_train"),
        tokens=bound.number(
            "Fit the length to tokens", 1, MAX_FIT_TOKENS, None, key="build_tokens", placeholder="no: use Lengths"
        ),
    )


def _sources(prompts: Grid | test_set.PublishedPrompts, size: _Size, tokenizer: str | None) -> Sources:
    if size.all_published:
        return test_set.select_published(), f"--preset {test_set.PRESET}"
    if not isinstance(prompts, Grid):
        return list(prompts.sources), f"--preset {test_set.PRESET}, narrowed"
    lengths = (fit_grid(prompts, size.tokens, token_counter(tokenizer)),) if size.tokens else prompts.lengths
    splits = Splits(prompts.changed(lengths=lengths), size.validation, size.train)
    return splits, splits.flags()


def build_panel(prompts: Grid | test_set.PublishedPrompts) -> None:
    not_in_demo("Building datasets")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        size = _size_controls(prompts)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help = "Any Hugging Face tokenizer, such as allenai/Olmo-3-1025-7B."
        tokenizer = bound.text("Tokenizer", key="build_tokenizer", placeholder="none: estimate", help=help).strip()
        parquet = bound.select("Files", ["JSONL", "Parquet"], key="build_files") == "Parquet"
        chat = bound.select("Chat rows", ["none", "answers", "with logs"], key="build_chat", help="For fine-tuning.")
        help = "To spread one dataset over several machines."
        shards = bound.number("Shards", 1, 10_000, 1, key="build_shards", resets=("build_shard",), help=help)
        shard = bound.number("Build shard", 1, shards, 1, key="build_shard") if shards > 1 else 1
    with st.container(horizontal=True, vertical_alignment="bottom"):
        folder = bound.text("Folder", str(home() / "datasets" / "my-dataset"), key="build_folder")
        overwrite = bound.toggle("Replace a dataset that is there", key="build_overwrite")
    out = user_path(folder.strip().strip('"') or ".")
    rendering = Rendering(
        tuple(prompts.tiers), tuple(prompts.formats), tokenizer or None, chat != "none", chat == "with logs"
    )

    def build(progress: Callable[[int, int], None]) -> Manifest:
        sources, settings = _sources(prompts, size, tokenizer or None)
        return build_dataset(
            out,
            sources,
            rendering,
            settings=settings,
            parquet=parquet,
            shard=(shard, shards),
            overwrite=overwrite,
            progress=progress,
        )

    inputs = prompts, size, tokenizer, chat, parquet, shard, shards, out, overwrite
    task_panel("building", "Build the dataset", inputs, lambda: _Build(out, build), _show_build, every=0.5)
