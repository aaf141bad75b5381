"""The dataset that the address names, as its files are now."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd
import streamlit as st

from statebench_core.datasets.ai2.hub import HUB_PREFIX
from statebench_core.datasets.read.dataset import Dataset, Selection
from statebench_core.datasets.read.uploads import keep_uploads, uploaded_dataset
from statebench_core.datasets.schema import STRATA
from statebench_core.problems.tiers import TIERS
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import Given, address
from statebench_core.ui.shell.display import hint, plain
from statebench_core.ui.shell.workspace import not_in_demo

OPEN_SECTION, ROW = "Open a dataset", "row"
_FILTERS = {column: f"rows_{column}" for column in ("tier", "format", "variables", "length")}
# These mean nothing in another dataset.
_OF_ONE_DATASET = (*_FILTERS.values(), ROW)


@dataclass(frozen=True)
class Opened:
    rows: Dataset
    """Those that the filters keep."""
    version: str
    """Changes whenever one of the files does."""


def view_of(path: Path) -> dict[str, Given]:
    """The changes to the Data page's address that open this file or folder."""
    return dict.fromkeys((*_OF_ONE_DATASET, "data_from", "action")) | {"data": OPEN_SECTION, "data_path": str(path)}


def _from_path() -> Dataset | None:
    help = "Press Enter to open it."
    path = bound.text("Path", key="data_path", resets=_OF_ONE_DATASET, placeholder="~/data/state-bench", help=help)
    return Dataset(path) if (path := path.strip().strip('"')) else None


def _from_upload() -> Dataset | None:
    with st.form("upload", border=False, clear_on_submit=True):
        label = "Canonical or rendered rows: JSONL or Parquet, gzipped or not"
        uploads = st.file_uploader(label, accept_multiple_files=True)
        if st.form_submit_button("Open", type="primary") and uploads:
            kept = keep_uploads([(upload.name, upload.getvalue()) for upload in uploads])
            address().go(dict.fromkeys(_OF_ONE_DATASET) | {"data_upload": kept})
    if not (upload_id := address().get("data_upload")):
        return None
    if (dataset := uploaded_dataset(upload_id)) is None:
        raise bound.NotHere("data_upload", "the upload", upload_id, "which is not kept on this computer")
    return dataset


@st.cache_resource(max_entries=4, show_spinner="Fetching")
def _fetched(location: str) -> Dataset:
    return Dataset(location)


def _from_hub() -> Dataset | None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        stratum = bound.select("Token stratum", STRATA, key="data_stratum", resets=_OF_ONE_DATASET, width=200)
        config = bound.text(
            "Config of allenai/state-bench",
            key="data_config",
            resets=_OF_ONE_DATASET,
            placeholder="such as integer-code-modular--periodic; Enter fetches it",
        ).strip()
    if not config:
        return None
    return _fetched(HUB_PREFIX + (config if config == "canonical" else f"{config}/{stratum}"))


_SOURCES = {"File or folder": _from_path, "Upload": _from_upload, "Hugging Face Hub": _from_hub}


@st.cache_resource(max_entries=4, show_spinner="Reading")
def _counted(version: str, _dataset: Dataset) -> tuple[Dataset, pd.DataFrame]:
    """Counting the rows of a large dataset takes a while, so each version of it is counted once."""
    return _dataset, pd.DataFrame(map(asdict, _dataset.entries))


def _notice_changes(location: str | Path, version: str) -> None:
    """A click that was made while other rows were on screen is dropped, by running the page again."""
    seen = st.session_state.setdefault("dataset_versions", {})
    if seen.setdefault(location, version) != version:
        seen[location] = version
        st.session_state.dataset_has_changed = True
        st.rerun()
    if st.session_state.pop("dataset_has_changed", False):
        hint("These files have changed since this tab last showed them, and have been read again.")


def open_dataset() -> Opened | None:
    not_in_demo("Opening datasets")
    found = _SOURCES[bound.segments("From", list(_SOURCES), key="data_from", resets=_OF_ONE_DATASET)]()
    if found is None:
        hint("Open Ai2's files, or a dataset built here. The Build section makes one in a few seconds.")
        return None
    version = found.identity
    _notice_changes(found.location, version)
    dataset, index = _counted(version, found)
    files = "1 file" if len(dataset.files) == 1 else f"{len(dataset.files):,} files"
    st.markdown(f"**{plain(dataset.label)}**: {len(dataset):,} rows to ask, from {files}")
    if warning := dataset.warning():
        st.warning(plain(warning), icon=":material/warning:")
    return Opened(_filtered(dataset, index), version)


def _filtered(dataset: Dataset, index: pd.DataFrame) -> Dataset:
    def choose(column: str) -> list[str | int]:
        present = sorted(index[column].dropna().unique().tolist(), key=TIERS.index if column == "tier" else None)
        return bound.multiselect(column.capitalize(), present, key=_FILTERS[column], resets=(ROW,), placeholder="All")

    with st.container(horizontal=True):
        chosen = list(map(choose, _FILTERS))
    return dataset.narrowed(Selection(*chosen))  # type: ignore[arg-type]
