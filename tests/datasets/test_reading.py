import json
from pathlib import Path

import pytest

from statebench_core import rowfiles
from statebench_core.datasets.read.check import check_dataset
from statebench_core.datasets.read.dataset import Dataset, Selection
from statebench_core.errors import WorkbenchError
from tests.datasets.ai2_rows import ANSWER, FORMATTERS, OPTIONS, canonical, rendered, training, without_deltas, write

ROWS = Path("rows.jsonl")


def read(*rows, path=ROWS, **selection):
    return list(Dataset(write(path, list(rows)), Selection(**selection)))


@pytest.mark.parametrize("filler", [False, True])
@pytest.mark.parametrize("formatter", FORMATTERS)
def test_a_rendered_row_keeps_its_text_and_gains_a_trace(formatter, filler):
    row = rendered(formatter, filler=filler)
    (prompt,) = read(row)
    assert (prompt.prefix, prompt.completion, list(prompt.choices)) == (
        row["prefix"],
        row["completion"],
        row["choices"],
    )
    assert (prompt.format.name, list(prompt.names)) == (f"ai2:{formatter}", row["surface_variables"])
    problem = prompt.problem
    # States are indices into `surface_values`, whatever is printed.
    assert (problem.trace.final_state, problem.answer, problem.options) == (ANSWER, ANSWER, OPTIONS)
    assert (problem.tier, problem.variables, problem.length, problem.family.filler) == ("general", 2, 4, 0.25 * filler)


@pytest.mark.parametrize("formatter", FORMATTERS)
def test_a_training_row_needs_no_names_values_or_options(formatter):
    row = training(formatter)
    # In a table beside test rows, the columns are there but empty.
    for prompt in (*read(row), *read(dict.fromkeys(rendered()) | row)):
        assert prompt.format.assertions(prompt.names, prompt.problem.trace.final_state) == row["completion"]
        assert (prompt.choices, prompt.problem.variables) == ((), 2)


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.jsonl.gz", "rows.parquet", "rows.parquet.gz"])
@pytest.mark.parametrize("make_row", [canonical, rendered])
def test_every_kind_of_file(name, make_row):
    prompts = read(make_row(tier="solvable"), make_row(tier="periodic"), path=Path(name))
    assert [(prompt.problem.tier, prompt.problem.answer) for prompt in prompts] == [
        ("solvable", ANSWER),
        ("general", ANSWER),
    ]
    assert {prompt.problem.problem_id for prompt in prompts} == {"one"}


def test_canonical_rows_are_put_into_our_formats_with_our_options():
    python, cubes = read(canonical(), formats=["python", "cube-painting"])
    assert "TMP = a\na = b\nb = TMP" in python.prefix
    assert cubes.format.name == "cube-painting"
    assert len(set(cubes.choices)) == 5


def test_a_row_is_known_by_its_format_and_its_example_id():
    prompts = read(rendered("integer-code"), rendered("cube-painting"), rendered("integer-code"))
    assert [prompt.format.name for prompt in prompts] == ["ai2:integer-code", "ai2:cube-painting"]


def test_lost_deltas_are_rebuilt_from_the_general_row_in_any_file():
    write(Path("set/canonical/test-0.parquet"), [without_deltas(canonical("solvable"))])
    write(Path("set/canonical/test-1.parquet"), [canonical(source="other"), canonical()])
    (prompt,) = Dataset("set", Selection(tiers=["solvable"]))
    assert prompt.prefix.endswith("TMP <- (TMP + 7) mod 10; a <- (a + 5) mod 10; b <- (b + 5) mod 10;")
    assert str(check_dataset(Dataset("set"))) == "Checked 3 rows: every answer is right."


def test_lost_deltas_are_never_guessed():
    solvable = without_deltas(canonical("solvable"))
    with pytest.raises(WorkbenchError, match="line 1 has no deltas, nor a general row"):
        read(solvable, canonical(source="other"))
    with pytest.raises(WorkbenchError, match=r"line 1: .*do not match"):
        read(solvable | {"instance_id": "0" * 20}, canonical())


def test_a_folder_gives_its_rendered_test_rows():
    write(Path("set/canonical/test.jsonl"), [canonical()])
    write(Path("set/rendered/a/test.jsonl"), [rendered()])
    write(Path("set/rendered/a/more.jsonl"), [rendered(source="two")])
    write(Path("set/rendered/a/train.jsonl"), [training("ruler")])
    Path("set/rendered/a/._test.jsonl").write_bytes(b"\0\5")
    Path("set/manifest.json").write_text('{"manifest_version": 3}')
    assert [prompt.problem.problem_id for prompt in Dataset("set")] == ["two", "one"]
    assert [prompt.format.name for prompt in Dataset("set", Selection(split="Train"))] == ["ai2:ruler"]
    with pytest.raises(WorkbenchError, match="has no validation split"):
        len(Dataset("set", Selection(split="validation")))


def test_filters_and_their_narrowing():
    formatters, tiers = ("integer-code-modular", "spreadsheet-cells-modular"), ("solvable", "periodic")
    write(ROWS, [rendered(name, tier, source) for source in "xyz" for name in formatters for tier in tiers])
    dataset = Dataset(ROWS, Selection(tiers=["Periodic"], variables=[2], lengths=[4], problems=2))
    narrow = dataset.narrowed(Selection(formats=["Spreadsheet-Cells-Modular"]))
    assert (len(dataset), len(narrow)) == (4, 2)
    assert [(prompt.problem.problem_id, prompt.problem.tier) for prompt in narrow] == [
        ("x", "general"),
        ("y", "general"),
    ]
    assert narrow[-1].prefix == dataset[3].prefix
    with pytest.raises(WorkbenchError, match="Loosen the filters"):
        dataset.narrowed(Selection(lengths=[5]))


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig") * 2,
        lambda text: text.encode("utf-16"),
        lambda text: f"\n \n{text}\n\n".replace("\n", "\r\n").encode(),
        lambda text: text.replace('"example_id"', '"Example ID"').encode(),
        lambda text: text.replace('"filler_distraction": null', '"filler_distraction": NaN').encode(),
        lambda text: text.replace('"num_variables": 2', '"num_variables": 2.0').encode(),
        lambda text: json.dumps([json.loads(text)], indent=2).encode(),
    ],
    ids=["joined-with-boms", "utf-16", "crlf-and-blanks", "headers", "nan", "floats", "array"],
)
@pytest.mark.parametrize("row", [canonical(), rendered()], ids=["canonical", "rendered"])
def test_a_file_reads_the_same_however_it_was_saved(row, resave):
    (clean,) = read(row)
    ROWS.write_bytes(resave(ROWS.read_text()))
    assert [(prompt.prefix, prompt.choices) for prompt in Dataset(ROWS)] == [(clean.prefix, clean.choices)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "hello"}, "no StateBench row"),
        (rendered() | {"completion": None}, "`completion` is missing"),
        (rendered() | {"num_variables": "two"}, "`num_variables` should be a whole number, not the text 'two'"),
        (rendered() | {"choices": "a ?= 1;"}, "`choices` should be a list"),
        (rendered() | {"source_example_id": ["one"]}, "`source_example_id` should be text"),
        (rendered() | {"complexity": "hard"}, "Unknown tier"),
        (rendered() | {"formatter": "recipes"}, "not one of Ai2's"),
        (rendered() | {"num_values": 2**30}, "from 2 to 10,000"),
        (rendered() | {"surface_values": [f"v{index}" for index in range(5_000)]}, "may have 1,000 values"),
        (rendered() | {"surface_variables": [f"v{index}" for index in range(5_000)]}, "more than 200 variables"),
        (rendered() | {"prefix": "Go.\n\na <- 1; b <- what;"}, "not a statement"),
        (rendered() | {"completion": "a ?= 2;"}, "does not state each of a, b, TMP"),
        (rendered() | {"completion": "a ?= 7; b ?= 7; TMP ?= 7;"}, "the program ends in"),
        (canonical() | {"temporary_variable": 0}, "`temporary_variable` should be 2"),
        (canonical() | {"num_values": 5}, "outside 0 to 4"),
        (canonical() | {"operations": [{"op": "multiply"}]}, "Unknown operation"),
        (canonical() | {"operations": [{"op": "variable", "target": 0, "source": 9}]}, "beyond `num_variables`"),
        (canonical() | {"filler_proportion": 0.5, "filler_distraction": "name"}, "Unknown filler level"),
    ],
)
def test_a_bad_row_is_named_with_its_line(row, message):
    with pytest.raises(WorkbenchError, match=f"rows.jsonl, line 2.*{message}"):
        read(rendered(source="good"), row)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "No row"),
        (b'{"prefix": "cut sho', "line 1 is not valid JSON"),
        (b'{"prefix": "\\ud800"}', "line 1 is not valid JSON"),
        (b'{"filler_proportion": Infinity}', "line 1 is not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[1]", "row 1 is not a JSON object"),
        (b"prefix,completion\n", "Use JSONL or Parquet"),
        (b"\x1f\x8b\x08\0", "damaged or cut short"),
        (b"PAR1\0\0\0\0", "not a whole Parquet file"),
        (b"PK\x03\x04", "zip file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_refused(data, message):
    ROWS.write_bytes(data)
    with pytest.raises(WorkbenchError, match=message):
        len(Dataset(ROWS))


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.jsonl.gz", "rows.parquet.gz"])
def test_the_size_limit_applies_to_what_is_unpacked(name, monkeypatch):
    monkeypatch.setattr(rowfiles, "MAX_FILE_BYTES", 6_000)
    with pytest.raises(WorkbenchError, match="over the limit"):
        read(*[rendered()] * 20, path=Path(name))


@pytest.mark.parametrize(("location", "message"), [("nowhere", "no file or folder"), (".", "holds no .jsonl")])
def test_a_place_with_no_dataset(location, message):
    with pytest.raises(WorkbenchError, match=message):
        Dataset(location)


def test_check_names_every_wrong_row():
    choices = rendered()["choices"]
    changes = [{"completion": choices[0]}, {"final_state": [0, 0, 0]}, {"correct_choice_index": 3}]
    rows = [rendered(), *(rendered() | change for change in changes), canonical() | {"final_state": [7, 2, 7]}]
    check = check_dataset(Dataset(write(ROWS, [*rows, rendered() | {"choices": [choices[1]] * 2}])))
    assert str(check) == "Checked 6 rows (1 canonical, 5 rendered): 5 wrong."
    assert [fault.split(" is ")[0] for fault in check.faults] == [
        f"rows.jsonl, line {line} (one-periodic): {what}"
        for line, what in enumerate(
            ["the answer", "final_state", "the marked choice", "the answer", "the right answer"], 2
        )
    ]
