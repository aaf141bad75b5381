"""What the Data page shows belongs to the dataset that it names."""

import orjson
import pytest

import statebench_core as sb
from statebench_core.datasets.read.uploads import keep_uploads, uploaded_dataset
from statebench_core.errors import WorkbenchError
from tests.helpers import choose_model, page_text, widget

pytestmark = pytest.mark.slow
OPEN = "Open a dataset"


def built(folder, problems, seed=0):
    sb.build_dataset(folder, sb.Grid(tiers="general", lengths=8, problems=problems, seed=seed), overwrite=True)
    return folder


def rendered_file(folder):
    [path] = (folder / "rendered").rglob("*.jsonl")
    return path.name, path.read_bytes()


def test_one_shard_is_built_at_a_fitted_length(open_page, settle, tmp_path):
    form = {"build_tokens": "1000", "build_shards": "2", "build_folder": str(tmp_path / "built")}
    app = open_page("data", data="Build", dataset_problems="4", **form)
    settle(widget(app.button, "Build the dataset").click().run())
    [path] = (tmp_path / "built" / "rendered" / "integer-code--solvable").iterdir()
    assert [700 < orjson.loads(row)["token_length"] < 1300 for row in path.read_bytes().splitlines()] == [True, True]
    assert "Built" in page_text(app)
    assert "Built" not in page_text(widget(app.number_input, "Shards").set_value(3).run())


def test_a_dataset_is_built_opened_checked_audited_and_run(open_page, settle, store, tmp_path):
    app = open_page("data", data="Build", dataset_problems="2", build_folder=str(tmp_path / "built"))
    settle(widget(app.button, "Build the dataset").click().run())
    assert "24 rows" in page_text(widget(app.button, "Open it").click().run())
    assert len(widget(app.multiselect, "Tier").select("solvable").run().dataframe[0].value) == 6
    app.button_group("action").set_value("Check the answers").run()
    checked = page_text(widget(app.button, "Run every row again").click().run())
    assert "Checked 48 rows (24 canonical, 24 rendered): every answer is right" in checked
    app.button_group("action").set_value("Audit").run()
    assert "last-two-lines" in set(widget(app.button, "Run the audit").click().run().dataframe[0].value["guesser"])
    app.button_group("action").set_value("Run a model").run()
    choose_model(app, "baseline/accumulate").run()
    settle(widget(app.button, "Run these rows").click().run())
    assert [trial.outcome for trial in store.trials()] == ["correct"] * 6


def test_a_click_made_before_a_rebuild_runs_nothing(open_page, settle, store, tmp_path):
    path = str(built(tmp_path / "set", 2))
    app = open_page("data", data=OPEN, data_path=path, action="Run a model", model="baseline/exact")
    assert "2 trials" in page_text(app)
    built(tmp_path / "set", 5)
    text = page_text(widget(app.button, "Run these rows").click().run())
    assert ("5 trials" in text, "have changed" in text) == (True, True)
    settle(app)
    assert not store.runs()


def test_an_audit_of_published_problems_goes_when_the_condition_changes(open_page):
    app = open_page("data", source="Ai2's test set", audit_lengths="16", audit_problems="2")
    assert widget(app.button, "Run the audit").click().run().dataframe
    assert not widget(app.selectbox, "Condition").select_index(2).run().dataframe


def test_uploads_of_one_name_stay_two(tmp_path):
    files = [rendered_file(built(tmp_path / "one", 2)), rendered_file(built(tmp_path / "other", 3, seed=1))]
    assert files[0][0] == files[1][0]
    assert len(uploaded_dataset(keep_uploads(files))) == 5
    assert keep_uploads(files) == keep_uploads(files) != keep_uploads(files[:1])


def test_an_upload_that_would_go_unread_is_named(tmp_path):
    files = [rendered_file(built(tmp_path / "one", 2)), ("rows.txt", b"{}")]
    with pytest.raises(WorkbenchError, match=r"rows\.txt is not"):
        uploaded_dataset(keep_uploads(files))


@pytest.mark.parametrize(
    "query", [{"data_path": "nowhere"}, {"data_from": "Upload", "data_upload": "0" * 24}, {"rows_tier": "solvable"}]
)
def test_what_a_link_names_and_is_missing_is_said(open_page, tmp_path, query):
    app = open_page("data", **{"data": OPEN, "data_path": str(built(tmp_path / "set", 1))} | query)
    assert list(query.values())[-1] in app.error[0].value
