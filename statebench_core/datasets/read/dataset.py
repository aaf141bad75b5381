"""A dataset in a file, in a folder or on the Hub, read a row at a time."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import overload

import orjson

from statebench_core.datasets.ai2.formats import AI2_PREFIX, own_format
from statebench_core.datasets.ai2.hub import HUB_PREFIX, fetch
from statebench_core.datasets.folder import describe_gaps, read_manifests
from statebench_core.datasets.read import decoding
from statebench_core.datasets.read.decoding import blaming
from statebench_core.datasets.schema import CHAT, Row
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.hashing import digest
from statebench_core.problems.tiers import parse_tier
from statebench_core.rowfiles import Located, read_rows
from statebench_core.textfiles import user_path

MAX_FILES = 10_000
_DATA_FILE = re.compile(r".+\.(?:jsonl|ndjson|parquet)(?:\.gz)?", re.IGNORECASE)


@dataclass(frozen=True)
class Selection:
    """Which rows to keep. An empty collection keeps all; `problems` keeps the first so many of each cell."""

    tiers: Collection[str] = ()
    formats: Collection[str] = ()
    variables: Collection[int] = ()
    lengths: Collection[int] = ()
    problems: int | None = None
    split: str | None = None

    def sieve(self) -> "Callable[[Entry, bool], bool]":
        """A test for one pass over the entries. Its flag says that the entry's format was chosen by this selection."""
        tiers = {parse_tier(tier) for tier in self.tiers}
        formats = {str(name).casefold().removesuffix(".toml") for name in self.formats}
        seen: set[tuple[object, ...]] = set()
        taken: Counter[tuple[object, ...]] = Counter()

        def keeps(entry: Entry, format_is_chosen: bool) -> bool:
            cell = (entry.tier, entry.format, entry.variables, entry.length)
            format_names = {entry.format.casefold(), entry.format.removeprefix(AI2_PREFIX).casefold()}
            # A row may be in more than one file. `example_id` repeats across formats, and ours across filler too.
            key = (entry.example_id, entry.format, entry.filler, entry.filler_level)
            if kept := (
                key not in seen
                and (not tiers or entry.tier in tiers)
                and (format_is_chosen or not formats or not format_names.isdisjoint(formats))
                and (not self.variables or entry.variables in self.variables)
                and (not self.lengths or entry.length in self.lengths)
                and taken[cell] != self.problems
            ):
                seen.add(key)
                taken[cell] += 1
            return kept

        return keeps


@dataclass(frozen=True)
class Entry:
    """What a row says of itself, without parsing its program. Training rows do not state their size."""

    example_id: str
    tier: str
    format: str
    variables: int | None
    length: int | None
    filler: float | None
    filler_level: str | None
    problem_id: str


class Dataset:
    """Prompts for a run. Rendered rows are used where there are any; canonical ones are put into our formats."""

    def __init__(self, location: str | Path, selection: Selection | None = None, label: str = "") -> None:
        self.location, self.selection, self.label = location, selection or Selection(), label or str(location)
        self._narrowings: tuple[Selection, ...] = ()
        self._rows_read: dict[str, int] = {}
        if str(location).startswith(HUB_PREFIX):
            self._root, self.files = None, {path.name: path for path in fetch(str(location))}
        else:
            self._root = user_path(location)
            self.files = _data_files(self._root, label)

    @cached_property
    def known_formats(self) -> dict[str, Format]:
        """From the manifest, which stands two folders above a rendered file."""
        formats: dict[str, Format] = {}
        root = self._root and self._root.absolute()
        for folder in [root, *root.parents][:4] if root else []:
            for manifest in read_manifests(folder):
                with blaming(f"The manifest in {folder}"):
                    definitions = map(orjson.dumps, manifest["formats"].values())
                    loaded = [Format.from_definition(definition.decode()) for definition in definitions]
                    formats |= {format.fingerprint: format for format in loaded}
        return formats

    def warning(self) -> str:
        """How a folder built here has changed since; empty if it has not. This reads the rows, if nothing has yet."""
        if not (self._root and read_manifests(self._root)):
            return ""
        if not self._rows_read:
            len(self)
        return describe_gaps(self._root, self._rows_read)

    def rows(self, names: Collection[str]) -> Iterator[Located]:
        """Solvable rows that lost their deltas come last, rebuilt in a second pass."""
        incomplete: dict[str, list[Located]] = defaultdict(list)
        for where, row in self._raw_rows(names):
            with blaming(where):
                if decoding.is_canonical(row) and decoding.lacks_deltas(row):
                    incomplete[row["source_example_id"]].append((where, row | {"operations": None}))
                    continue
            yield where, row
        second_pass = self._raw_rows(sorted(self.files, key=lambda name: not _is_canonical_file(name)))
        while incomplete:
            general_where, general = next(second_pass, ("", {}))
            if not general:
                where, _ = next(iter(incomplete.values()))[0]
                raise WorkbenchError(
                    f"{where} has no deltas, nor a general row to rebuild them from. Open the whole folder."
                )
            with blaming(general_where):
                is_general = decoding.is_canonical(general) and parse_tier(general["complexity"]) == "general"
            for where, solvable in incomplete.pop(general["source_example_id"], ()) if is_general else ():
                with blaming(where):
                    rebuilt = decoding.with_deltas(solvable, general)
                yield where, rebuilt

    def _raw_rows(self, names: Collection[str]) -> Iterator[Located]:
        for name in names:
            count = 0
            for where, row in read_rows(self.files[name], (), name):
                with blaming(where):
                    decoding.check_columns(row)
                count += 1
                yield where, row
            self._rows_read[name] = count

    def _chosen_files(self) -> list[str]:
        def of_split(*splits: str) -> list[str]:
            return [name for name in self.files if Path(name).name.lower().startswith(splits)]

        if split := self.selection.split:
            if not (names := of_split(split.lower())):
                raise WorkbenchError(f"{self.label} has no {split} split. Check its file names.")
        else:
            others = set(of_split("train", "validation"))
            names = [name for name in self.files if name not in others] or list(self.files)
        return [name for name in names if not _is_canonical_file(name)] or names

    def _selected(self) -> Iterator[tuple[str, Row, Entry, Format | None]]:
        keeps, narrowings = self.selection.sieve(), [selection.sieve() for selection in self._narrowings]
        for where, row in self.rows(self._chosen_files()):
            with blaming(where):
                entries = self._entries(row)
            for entry, format in entries:
                if keeps(entry, format is not None) and all(also_keeps(entry, False) for also_keeps in narrowings):
                    yield where, row, entry, format

    def narrowed(self, selection: Selection) -> "Dataset":
        """Fewer of the rows already counted, without reading the files again."""
        narrow, keeps = copy(self), selection.sieve()
        narrow._narrowings += (selection,)
        narrow.__dict__["entries"] = self._some([entry for entry in self.entries if keeps(entry, False)])
        return narrow

    def _entries(self, row: Row) -> list[tuple[Entry, Format | None]]:
        """A rendered row is one entry. A canonical row is one for each format that it is to be put into."""
        formats: dict[str, Format | None]
        if decoding.is_canonical(row):
            formats = {
                format.name: format for format in map(load_format, self.selection.formats or BUILTIN_FORMATS[:1])
            }
        else:
            formats = {("" if own_format(row, self.known_formats) else AI2_PREFIX) + row["formatter"]: None}
        sizes = [None if row.get(key) is None else int(row[key]) for key in ("num_variables", "num_extra_assignments")]
        filler, level = float(row.get("filler_proportion") or 0), row.get("filler_distraction")
        tier, ids = parse_tier(row["complexity"]), (str(row["example_id"]), str(row["source_example_id"]))
        return [
            (Entry(ids[0], tier, name, sizes[0], sizes[1], filler, level or None, ids[1]), format)
            for name, format in formats.items()
        ]

    @cached_property
    def entries(self) -> list[Entry]:
        return self._some([entry for _, _, entry, _ in self._selected()])

    def _some(self, entries: list[Entry]) -> list[Entry]:
        if not entries:
            raise WorkbenchError(f"No row of {self.label} is selected. Loosen the filters, or check the file.")
        return entries

    @property
    def identity(self) -> str:
        """Changes with its files, and with the choice of rows."""
        states = ((path, path.stat()) for path in self.files.values())
        return digest(self, *((path, state.st_size, state.st_mtime_ns) for path, state in states))

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Prompt]:
        return (self._prompt(where, row, format) for where, row, _, format in self._selected())

    @overload
    def __getitem__(self, position: int) -> Prompt: ...

    @overload
    def __getitem__(self, position: slice) -> list[Prompt]: ...

    def __getitem__(self, position: int | slice) -> Prompt | list[Prompt]:
        if isinstance(position, slice):
            wanted = range(len(self))[position]
            rows = enumerate(islice(self._selected(), max(wanted, default=-1) + 1))
            found = {n: self._prompt(where, row, format) for n, (where, row, _, format) in rows if n in wanted}
            return [found[n] for n in wanted]
        where, row, _, format = next(islice(self._selected(), range(len(self))[position], None))
        return self._prompt(where, row, format)

    def _prompt(self, where: str, row: Row, format: Format | None) -> Prompt:
        with blaming(where):
            prompt = (
                render(decoding.canonical_problem(row), format)
                if format
                else decoding.rendered_prompt(row, self.known_formats)
            )
            if fault := decoding.fault(row, prompt.problem):
                raise WorkbenchError(f"{fault}. `statebench dataset check` lists every such row.")
            return prompt

    def __repr__(self) -> str:
        return f"<Dataset {self.label}, {', '.join(map(str, (self.selection, *self._narrowings)))}>"


def _is_canonical_file(name: str) -> bool:
    return "canonical" in Path(name).parts[:-1]


def _data_files(root: Path, label: str) -> dict[str, Path]:
    if root.is_file():
        return {label or root.name: root}
    if not root.is_dir():
        raise WorkbenchError(f"There is no file or folder {root}. Check the path.")
    files, is_built_here = {}, bool(read_manifests(root))
    for looked_at, path in enumerate(root.rglob("*")):
        name = path.relative_to(root)
        if looked_at >= MAX_FILES and not is_built_here:
            raise WorkbenchError(f"{root} holds more than {MAX_FILES:,} files. Give the dataset's own folder.")
        if (
            _DATA_FILE.fullmatch(path.name)
            and path.is_file()
            # Chat rows are for fine-tuning tools, and the same problems are among the other rows.
            and not (is_built_here and name.parts[0] == CHAT)
            and not any(part.startswith((".", "__MACOSX")) for part in name.parts)
        ):
            files[name.as_posix()] = path
    if not files:
        raise WorkbenchError(f"{root} holds no .jsonl or .parquet file. Give a dataset's folder, or one of its files.")
    return dict(sorted(files.items()))
