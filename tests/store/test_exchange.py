import csv
import io
import json
import os
import shutil
import subprocess
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import statebench_core as sb
from statebench_core.errors import WorkbenchError
from statebench_core.hashing import digest
from statebench_core.rowfiles import guard, unguard
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import import_trials
from statebench_core.store.rows import export_row
from statebench_core.store.selection import entries, find_runs
from statebench_core.store.store import Store
from tests.helpers import record

EXPORT = Path(__file__).parents[1] / "fixtures" / "version-1" / "export.jsonl"
ROWS = [json.loads(line) for line in EXPORT.read_bytes().splitlines()]


def everything(store):
    return sorted((export_row(*entry) for entry in entries(store, store.runs())), key=lambda row: row["trial_id"])


def imported(path):
    with closing(Store(":memory:")) as store:
        import_trials(Path(path), store)
        return everything(store)


def as_csv(rows=ROWS, header=str, cell=lambda value: value, **dialect):
    text = io.StringIO()
    table = [map(header, rows[0]), *([guard(cell(value)) for value in row.values()] for row in rows)]
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(table)
    return text.getvalue()


def european(value):
    if type(value) is int:
        return f"{value:,}".replace(",", "\u00a0")
    return str(value).replace(".", ",").upper() if isinstance(value, float | bool) else value


@pytest.fixture
def filled(store):
    import_trials(EXPORT, store)
    return store


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.CSV", "runs.parquet", "runs.csv.gz", "runs.parquet.gz"])
def test_every_column_survives_and_a_second_import_adds_nothing(filled, name):
    export_trials(Path(name), entries(filled, filled.runs()))
    before = everything(filled)
    assert imported(name) == before
    assert str(import_trials(Path(name), filled)) == "Read 13 rows: 0 new trials, 13 already here."
    assert everything(filled) == before


@pytest.mark.parametrize(
    "data",
    [
        as_csv().encode("utf-8-sig"),
        as_csv().encode("cp1252"),
        as_csv().replace("\n", "\r\n").encode(),
        as_csv(delimiter="\t").encode("utf-16"),
        ("sep=;\n" + as_csv(delimiter=";", cell=european)).encode(),
        as_csv(header=lambda name: f" {name.replace('_', ' ').title()} ").encode(),
        ("Results, by model\n\n" + as_csv(lineterminator="\0").replace("\0", "\n,,,\n\n")).encode(),
        (as_csv(ROWS[:5]) + "\ufeff" + as_csv(ROWS[5:])).encode(),
        as_csv([{"notes": "mine"} | dict(reversed(row.items())) for row in ROWS]).encode(),
        as_csv([row | {"finish": row["finish"] and row["finish"].title()} for row in ROWS]).encode(),
        as_csv([row | {"run_created_at": row["run_created_at"].replace("T", " ")[:-6] + "Z"} for row in ROWS]).encode(),
        json.dumps(ROWS, indent=2).encode(),
    ],
    ids=[
        *("bom", "windows", "crlf", "utf-16", "european", "headers", "title-and-blanks", "joined", "rearranged"),
        *("capitals", "times", "json-array"),
    ],
)
def test_a_file_imports_the_same_however_it_was_saved(data):
    Path("saved").write_bytes(data)
    assert imported("saved") == imported(EXPORT)


def test_a_file_that_went_through_pandas_imports_the_same():
    table = pd.DataFrame(ROWS)
    table.to_parquet("table.parquet")
    Path("table.jsonl").write_text("\n".join(map(json.dumps, table.to_dict("records"))))
    assert imported("table.parquet") == imported("table.jsonl") == imported(EXPORT)


@pytest.mark.parametrize("reply", ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "'=1", "＝1"])
def test_a_spreadsheet_finds_no_formula_and_the_reply_comes_back_whole(filled, reply):
    run, trial = next(entries(filled, filled.runs()))
    trial = trial.answered(replace(trial.call, reply=replace(trial.call.reply, text=reply)))
    export_trials(Path("runs.csv"), [(replace(run, name="=SUM(A1)"), trial)])
    (row,) = csv.DictReader(io.StringIO(Path("runs.csv").read_text(encoding="utf-8")))
    assert (row["reply"], row["run_name"]) == (f"'{reply}", "'=SUM(A1)")
    assert [(row["reply"], row["run_name"]) for row in imported("runs.csv")] == [(reply, "=SUM(A1)")]


@given(st.text("'= -a\n"))
def test_guarding_a_cell_loses_nothing(text):
    assert unguard(guard(text)) == text


def test_times_that_pandas_wrote_as_numbers_come_back():
    pd.read_json(EXPORT, lines=True).to_json("table.jsonl", orient="records", lines=True)
    times = [
        [(row["answered_at"], row["run_created_at"]) for row in imported(path)] for path in ("table.jsonl", EXPORT)
    ]
    assert times[0] == times[1]


@pytest.fixture
def numeric_hash(store):
    """A row whose prompt's hash is all digits, as one in three hundred is."""
    index = next(index for index in count() if digest(sb.render(sb.problem(index=index)).text())[:12].isdigit())
    sb.run("baseline/exact", sb.render(sb.problem(index=index)))
    [row] = everything(store)
    return row


@pytest.mark.parametrize("respelt", ["{:.2E}", "{:.5E}", "{:.1f}"])
def test_a_hash_that_a_spreadsheet_took_for_a_number_is_recovered(numeric_hash, respelt):
    row = numeric_hash | {"prompt_hash": respelt.format(float(numeric_hash["prompt_hash"]))}
    Path("runs.csv").write_text(as_csv([row]), encoding="utf-8")
    assert imported("runs.csv") == [numeric_hash]


def test_an_id_that_looks_like_a_number_is_written_as_text(numeric_hash, cli):
    cli("export", "runs.csv")
    assert f'"\'{numeric_hash["prompt_hash"]}"' in Path("runs.csv").read_text(encoding="utf-8")
    assert imported("runs.csv") == [numeric_hash]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_an_export_that_libreoffice_saved_imports(numeric_hash, cli, tmp_path):
    cli("export", "runs.csv")
    convert = ["soffice", f"-env:UserInstallation={tmp_path.as_uri()}/profile", "--headless", "--convert-to"]
    subprocess.run([*convert, "ods", "--infilter=CSV:44,34,76", "runs.csv"], check=True)
    subprocess.run([*convert, "csv:Text - txt - csv (StarCalc):44,34,76", "--outdir", "saved", "runs.ods"], check=True)
    [row] = imported("saved/runs.csv")
    assert (row["prompt_hash"], row["outcome"]) == (numeric_hash["prompt_hash"], "correct")


def test_a_score_that_changes_on_import_is_counted(cli):
    right = next(row for row in ROWS if row["outcome"] == "correct" and row["mode"] == "generate")
    Path("runs.csv").write_text(as_csv([right | {"reply": "x" * 32_767}, ROWS[-1]]), encoding="utf-8")
    assert "Warning: The score of 1 of the 2 rows changed" in cli("import", "runs.csv").err


def test_a_colleagues_run_of_the_same_grid_is_kept_as_a_replication(store, cli, monkeypatch):
    def ask(reply, name):
        record(store if name == "mine" else Store(), lambda _: reply, sb.Grid(problems=1), name=name, mode="choice")

    ask("ANSWER: A", "mine")
    with monkeypatch.context() as colleague:
        colleague.setenv("STATEBENCH_HOME", "colleague")
        ask("ANSWER: B", "theirs")
        cli("export", "theirs.csv")
    assert "12 new trials, 0 already here. 12 of them replicate" in cli("import", "theirs.csv").out
    assert "0 new trials" in cli("import", "theirs.csv").out
    ask("ANSWER: C", "mine")
    kept = {(run.name, run.origin, trial.reply) for run, trial in entries(store, store.runs())}
    assert kept == {("mine", "yours", "ANSWER: A"), ("theirs", "imported", "ANSWER: B")}
    assert sb.results()["origin"].value_counts().to_dict() == {"yours": 12, "imported": 12}


def test_scores_are_derived_again():
    Path("runs.csv").write_text(as_csv([row | {"outcome": "correct"} for row in ROWS[:4]]), encoding="utf-8")
    assert sorted(row["outcome"] for row in imported("runs.csv")) == ["correct", "correct", "wrong", "wrong"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"length": "long"}, "`length` should be a whole number, not 'long'"),
        ({"tokens": "123.000"}, "`tokens` is 123.000, where the mark may group thousands or begin decimals"),
        ({"seconds": "1,234"}, "`seconds` is 1,234, where the mark may"),
        ({"seconds": "inf"}, "`seconds` should be a number"),
        ({"strict": "maybe"}, "`strict` should be true or false"),
        ({"model": ""}, "`model` is missing"),
        ({"mode": "chat"}, "Unknown mode"),
        ({"reply": ""}, "`reply` is empty"),
        ({"finish": "done"}, "`finish` must be"),
        ({"export_version": 99}, "newer than this workbench"),
        ({"tier": "general"}, "do not agree"),
        ({"length": 9}, "do not agree"),
        ({"answer": "[1,2,3,4,5,6]"}, "do not agree"),
        ({"prompt_hash": "1.23E+11"}, "a spreadsheet rounded `prompt_hash`"),
        ({"recipe": '{"spec":{"variables":5,"length":8,"colour":1}}'}, "do not agree"),
        ({"format_definition": "{}"}, "do not agree"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(store, change, message):
    # The first row's reply takes two lines.
    rows = [next(row for row in ROWS if "\n" in (row["reply"] or "")), ROWS[0] | change]
    Path("runs.csv").write_text("A title\n" + as_csv(rows), encoding="utf-8")
    with pytest.raises(WorkbenchError, match=f"runs.csv, line 5: .*{message}.* Nothing was imported"):
        import_trials(Path("runs.csv"), store)
    assert (store.runs(), store.call(rows[0]["call_key"])) == ({}, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no rows"),
        ("name,age\nAda,36\n", "has no header row"),
        ("model,mode,Model\n", "has the column model twice"),
        ("model,mode\na,b,c\n", "line 2 has more cells than the header"),
        (as_csv(ROWS[:1])[:-200], "line 2: the file ends early"),
    ],
    ids=["empty", "another-table", "column-twice", "ragged", "cut-short"],
)
def test_a_file_that_is_no_export_is_refused(store, text, message):
    Path("runs.csv").write_text(text, encoding="utf-8")
    with pytest.raises(WorkbenchError, match=message):
        import_trials(Path("runs.csv"), store)


def test_too_many_rows_are_refused(store):
    with pytest.raises(WorkbenchError, match="more than 5 trials"):
        import_trials(EXPORT, store, limit=5)
    assert not store.runs()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_since_it_cannot_be_read_twice(store):
    os.mkfifo("pipe")
    with pytest.raises(WorkbenchError, match="a folder or a pipe"):
        import_trials(Path("pipe"), store)


def test_a_failed_export_keeps_the_earlier_file(filled):
    def failing():
        yield next(entries(filled, filled.runs()))
        raise OSError(28, "No space left on device")

    export_trials(Path("out/runs.csv"), entries(filled, filled.runs()))
    with pytest.raises(WorkbenchError, match="No space left on device"):
        export_trials(Path("out/runs.csv"), failing())
    assert list(Path("out").iterdir()) == [Path("out/runs.csv")]
    assert imported("out/runs.csv") == everything(filled)


def test_a_run_is_found_by_name_or_by_the_start_of_its_id(filled):
    first, second, *_ = find_runs(filled, None)
    assert find_runs(filled, first.name) == find_runs(filled, first.run_id[:6]) == [first]
    filled.describe_run(replace(second, name=first.name))
    with pytest.raises(WorkbenchError, match="Several runs are called"):
        find_runs(filled, first.name)


def test_the_commands(cli, monkeypatch):
    assert "no runs to export" in cli("export", "runs.csv").err
    assert cli("import", EXPORT).out == "Read 13 rows: 13 new trials, 0 already here.\n"
    assert "End it in .jsonl, .csv or .parquet" in cli("export", "runs.xlsx").err
    assert "Did you mean 'made-up replies'" in cli("export", "runs.csv", "--run", "made up replies").err
    assert cli("export", "runs.csv", "--run", "made-up replies").code == 0
    monkeypatch.setenv("STATEBENCH_HOME", "colleague")
    assert cli("import", "runs.csv").out == "Read 6 rows: 6 new trials, 0 already here.\n"
    assert cli("import", "missing.csv").code == 2
