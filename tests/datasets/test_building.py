import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from types import ModuleType

import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from statebench_core import load_dataset, rowfiles
from statebench_core.datasets.build import builder as building
from statebench_core.datasets.build.builder import Rendering, build_dataset
from statebench_core.datasets.build.splits import Splits
from statebench_core.datasets.build.token_counts import token_counter
from statebench_core.datasets.read.check import check_dataset
from statebench_core.datasets.read.dataset import Dataset, Selection
from statebench_core.datasets.schema import token_columns
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.formats.tokens import estimate_tokens

LOCKERS = Path(__file__).parents[1] / "fixtures" / "lockers.toml"
GRID = Grid(lengths=[4, 9], problems=3)


def build(out="set", grid=GRID, validation=0, train=0, tokenizer=None, **options):
    rendering = Rendering(grid.tiers, grid.formats, tokenizer)
    return build_dataset(Path(out), Splits(grid, validation, train), rendering, settings=grid.flags(), **options)


def rows(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def questions(prompts):
    return sorted(
        (prompt.prefix, prompt.choices, prompt.format.name, prompt.problem.family.strict) for prompt in prompts
    )


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(building, "_BATCH_LINES", 1)


@pytest.mark.slow
@pytest.mark.parametrize("parquet", [False, True])
def test_a_split_too_large_for_one_file_goes_on_in_the_next(small_batches, monkeypatch, parquet):
    grid = Grid(tiers="general", lengths=9, problems=40)
    build("whole", grid, workers=1)
    whole = questions(Dataset("whole"))
    monkeypatch.setattr(rowfiles, "MAX_FILE_BYTES", 30_000)
    monkeypatch.setattr("statebench_core.datasets.read.dataset.MAX_FILES", 3)
    assert any("test.part0003." in name for name in build("parts", grid, workers=1, parquet=parquet)["rows"])
    assert questions(Dataset("parts")) == whole
    assert Dataset("parts").warning() == ""


def test_a_row_too_large_to_read_is_not_written(monkeypatch):
    monkeypatch.setattr(rowfiles, "MAX_ROW_BYTES", 1_000)
    with pytest.raises(WorkbenchError, match="more than can be read back"):
        build(workers=1)
    assert not Path("set").exists()


def test_the_layout_is_ai2s():
    manifest = build(train=1)
    tiers = ("r-trivial", "aperiodic", "solvable", "periodic")
    folders = {"canonical": 4} | {f"rendered/integer-code--{tier}": 1 for tier in tiers}
    sizes = {"test": 6, "train": 2}
    expected = {f"{name}/{split}.jsonl": each * sizes[split] for name, each in folders.items() for split in sizes}
    assert manifest["rows"] == expected == {name: len(rows(f"set/{name}")) for name in expected}
    assert {path.as_posix() for path in contents("set")} == {*expected, "manifest.json", "README.md"}
    row = rows("set/rendered/integer-code--periodic/test.jsonl")[0]
    assert row["text"] == f"{row['prefix']}\n{row['completion']}"
    assert (row["temporary_variable"], rows("set/canonical/test.jsonl")[0]["temporary_variable"]) == ("TMP", 5)
    assert (row["num_assignments"], row["token_length_is_estimate"]) == (10, True)


@pytest.mark.slow
@pytest.mark.parametrize("parquet", [False, True])
@pytest.mark.parametrize("strict", [False, True])
def test_a_build_reads_back_as_its_grid(parquet, strict):
    formats = ["cube-painting", LOCKERS]
    grid = Grid(formats=formats, variables=3, values=5, lengths=6, problems=2, filler=0.3, strict=strict)
    build(grid=grid, parquet=parquet)
    assert (
        questions(Dataset("set")) == questions(Dataset("set/canonical", Selection(formats=formats))) == questions(grid)
    )
    assert str(check_dataset(Dataset("set"))) == "Checked 24 rows (8 canonical, 16 rendered): every answer is right."


def test_a_users_format_is_found_from_inside_the_folder(monkeypatch):
    build(grid=Grid(formats=LOCKERS, variables=3, values=5, problems=1))
    monkeypatch.chdir("set/rendered/lockers--periodic")
    assert Dataset("test.jsonl")[0].format.name == "lockers"


def test_builds_that_differ_only_in_filler_are_both_read():
    build("both/plain")
    build("both/padded", Grid(lengths=[4, 9], problems=3, filler=0.5))
    assert len(Dataset("both")) == 2 * len(GRID)


def test_parquet_keeps_deltas_that_the_first_rows_lack():
    build("lines")
    build("table", parquet=True)
    table = pq.read_table("table/canonical/test.parquet").to_pylist()
    for row in table:
        row["operations"] = [{key: line[key] for key in line if line[key] is not None} for line in row["operations"]]
    assert table == rows("lines/canonical/test.jsonl")


@pytest.mark.slow
def test_hugging_face_datasets_loads_both_kinds(tmp_path):
    build("lines", train=2)
    build("table", train=2, parquet=True)
    script = """
from datasets import load_dataset
for folder in ("lines", "table"):
    canonical, rendered = (load_dataset(folder, name) for name in ("canonical", "integer-code--solvable"))
    delta = canonical["test"][2]["operations"][-1]["delta"]
    print(len(canonical["test"]), len(rendered["train"]), f"+ {delta}) mod 100;" in rendered["test"][0]["prefix"])
"""
    # The library reads these as it is imported, so it gets a process of its own.
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_DATASETS_CACHE": str(tmp_path / "c")}
    finished = subprocess.run([sys.executable, "-c", script], env=offline, capture_output=True, text=True)
    assert finished.stdout.splitlines() == ["24 4 True"] * 2, finished.stderr


def test_splits_share_no_program_in_any_tier_even_in_a_small_space():
    manifest = build(grid=Grid(variables=2, values=2, lengths=3, problems=8), validation=8, train=30)
    splits_of = defaultdict(set)
    for split in ("test", "validation", "train"):
        for row in rows(f"set/canonical/{split}.jsonl"):
            splits_of[str(row["operations"])].add(split)
    assert {len(splits) for splits in splits_of.values()} == {1}
    assert manifest["split_guarantee"] in Path("set/README.md").read_text()


def test_a_space_too_small_to_split_is_refused():
    with pytest.raises(WorkbenchError, match="too few different problems with 2 variables, 2 values and length 3"):
        build(grid=Grid(tiers="general", variables=2, values=2, lengths=3, problems=500), train=1)
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_the_worker_count_changes_no_byte(small_batches):
    build("one", train=2, workers=1)
    build("two", train=2, workers=2)
    assert contents("one") == contents("two")


@pytest.mark.slow
def test_workers_do_not_run_the_main_script_again(small_batches, monkeypatch):
    # Streamlit puts the app in the main module's place.
    Path("page.py").write_text("raise SystemExit(1)")
    page = ModuleType("__main__")
    page.__file__ = str(Path("page.py").resolve())
    monkeypatch.setitem(sys.modules, "__main__", page)
    assert build(workers=2)["rows"]["canonical/test.jsonl"] == 24


@pytest.mark.slow
def test_a_folder_that_lacks_shards_says_so(cli):
    build(shard=(1, 2))
    for command in (("dataset", "check", "set"), ("run", "baseline/exact", "--dataset", "set")):
        finished = cli(*command)
        assert (finished.code, "holds 1 of the dataset's 2 shards" in finished.err) == (0, True)
    with pytest.warns(UserWarning, match="1 of the dataset's 2 shards"):
        load_dataset("set")
    build(shard=(2, 2))
    assert Dataset("set").warning() == ""


def test_a_file_cut_short_or_a_stranger_among_the_shards_is_named(cli):
    build("cut")
    path = Path("cut/rendered/integer-code--periodic/test.jsonl")
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:4]))
    build("mixed", shard=(1, 2))
    build("other", Grid(lengths=[4, 9], problems=3, seed=5), shard=(2, 2))
    shutil.copytree("other", "mixed", dirs_exist_ok=True)
    for folder, warning in (("cut", "has 4 rows, and was built with 6"), ("mixed", "shards of different datasets")):
        assert warning in cli("dataset", "check", folder).err
        assert warning in Dataset(folder).warning()


def test_a_build_clears_what_a_killed_one_left_but_not_a_live_ones_work():
    Path(".set.partial/work/draft/canonical").mkdir(parents=True)
    Path(".set.partial/work/draft/canonical/train.jsonl").touch()

    def start_another(done, total):
        with pytest.raises(WorkbenchError, match="being built already"):
            build()

    manifest = build(progress=start_another)
    assert [path.name for path in Path().iterdir()] == ["set"]
    assert {path.as_posix() for path in contents("set")} == {*manifest["rows"], "manifest.json", "README.md"}


def test_a_dataset_can_be_sliced():
    build()
    dataset = Dataset("set")
    for part in (slice(2), slice(-3, None), slice(None, None, -5), slice(0)):
        assert [prompt.prefix for prompt in dataset[part]] == [prompt.prefix for prompt in dataset][part]


@pytest.mark.slow
def test_shards_make_up_the_whole_in_one_folder():
    build("whole", train=2)
    for part in (1, 2, 3):
        build("parts", train=2, shard=(part, 3))
    for split in ("test", "train"):
        parts = [row for path in Path("parts/canonical").glob(f"{split}-*-of-00003.jsonl") for row in rows(path)]
        assert sorted(parts, key=str) == sorted(rows(f"whole/canonical/{split}.jsonl"), key=str)
    before = contents("parts")
    for options in ({"train": 2, "shard": (0, 3)}, {"train": 5, "shard": (1, 4)}):
        with pytest.raises(WorkbenchError, match="already holds a dataset"):
            build("parts", **options)
    build("parts", train=2, shard=(1, 3), overwrite=True)
    assert contents("parts") == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), WorkbenchError)]
)
def test_an_interrupted_build_leaves_nothing_and_keeps_what_was_there(small_batches, fault, raised):
    def interrupt(done, total):
        if done == total // 2:
            raise fault

    build("old")
    before = contents(".")
    for out in ("new", "old"):
        with pytest.raises(raised):
            build(out, train=1, overwrite=True, progress=interrupt)
    assert contents(".") == before
    assert os.listdir() == ["old"]  # noqa: PTH208


def test_a_dataset_is_replaced_only_on_request():
    Path("set").mkdir()
    build(train=1)
    with pytest.raises(WorkbenchError, match="choose to replace it"):
        build()
    build(overwrite=True)
    assert not Path("set/canonical/train.jsonl").exists()


@pytest.mark.parametrize("out", ["extension", "extension/manifest.json"])
def test_somebody_elses_files_are_never_replaced(out):
    Path("extension").mkdir()
    Path("extension/manifest.json").write_text('{"manifest_version": 3}')
    with pytest.raises(WorkbenchError, match="is left alone"):
        build(out, overwrite=True)
    assert contents("extension") == {Path("manifest.json"): b'{"manifest_version": 3}'}


def test_a_newer_manifest_is_refused():
    build()
    manifest = Path("set/manifest.json")
    manifest.write_text(manifest.read_text().replace('_version": 1', '_version": 2'))
    with pytest.raises(WorkbenchError, match="newer workbench"):
        len(Dataset("set"))


def test_a_tokenizer_gives_exact_counts():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.enable_truncation(5)
    tokenizer.save("tokenizer.json")
    build(tokenizer=str(Path.cwd()))
    row = rows("set/rendered/integer-code--periodic/test.jsonl")[0]
    assert (row["token_length"], row["token_length_is_estimate"]) == (len(row["prefix"].split()), False)
    with pytest.raises(WorkbenchError, match="Could not load a tokenizer"):
        token_counter("set/manifest.json")


def test_estimates_are_those_shown_everywhere_else():
    for filler in (0, 0.5):
        for prompt in Grid(formats=BUILTIN_FORMATS, lengths=[8, 500], problems=1, filler=filler):
            assert token_counter(None)(prompt.prefix) == estimate_tokens(prompt.prefix)


@pytest.mark.parametrize(
    ("tokens", "stratum"),
    [(2_047, "under_2k"), (2_048, "4k"), (4_096, "8k"), (2**19 - 1, "512k"), (2**20 - 1, "1m"), (2**23, "2m_plus")],
)
def test_token_strata(tokens, stratum):
    assert token_columns(tokens, True)["token_stratum"] == f"tokens_{stratum}"
