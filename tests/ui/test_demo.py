"""What visitors of `statebench app --demo` can and cannot do."""

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from statebench_core.running.run_settings import RunSettings
from statebench_core.studies.sweep.study import Sweep
from statebench_core.ui.shell import jobs
from tests.helpers import page_text, record, widget


@pytest.fixture(autouse=True)
def demo(isolated, monkeypatch):
    monkeypatch.setenv("STATEBENCH_DEMO", "1")


def test_visitors_see_neither_the_hosts_work_nor_each_others(open_page, settle, store):
    record(store, "baseline/exact", Grid(problems=1), name="the host's run")
    first = open_page("probe", probe="Sweep")
    settle(widget(first.button, "Run the sweep").click().run())
    assert first.get("vega_lite_chart")
    assert not open_page("probe", probe="Sweep").get("vega_lite_chart")
    assert not [option for option in open_page("curves").selectbox("show").options if option.startswith("Yours:")]
    assert len(store.runs()) == 1


def test_only_baselines_are_offered_and_no_key_or_address_is_asked_for(open_page):
    app = open_page("probe")
    assert widget(app.selectbox, "Provider").options == ["Algorithms · ready"]
    assert not app.text_input


@pytest.mark.parametrize("model", ["openai/gpt-6-sol", "server/any", "hf/./folder", "lab/gdn-signed-general"])
def test_other_models_are_refused_where_runs_start(model):
    with pytest.raises(WorkbenchError, match="switched off"):
        jobs.start_job([jobs.Order(model, RunSettings())], Sweep(Grid()), ask_first=False)


@pytest.mark.parametrize("section", ["Open a dataset", "Build", "Exchange results"])
def test_no_file_can_be_named_or_uploaded(open_page, section, tmp_path):
    app = open_page("data", data=section)
    assert not app.text_input
    assert not app.file_uploader
    assert str(tmp_path) not in page_text(app)


def test_a_format_in_the_url_is_never_taken_for_a_path(open_page, tmp_path):
    (tmp_path / "private.toml").write_text("private = 1")
    app = open_page("build", format=str(tmp_path / "private.toml"))
    assert "which is not here" in page_text(app)
    assert "private = 1" not in page_text(app)


def test_sizes_are_capped(open_page):
    assert "to 2,048" in page_text(open_page("build", length="1000000"))
    app = open_page("probe", probe="Sweep")
    widget(app.number_input, "Problems a cell").set_value(1000).run()
    assert "allows 500 trials" in page_text(widget(app.button, "Run the sweep").click().run())


def test_listening_beyond_loopback_needs_a_flag(cli):
    refused = cli("app", "--host", "0.0.0.0")
    assert refused.code == 2
    assert "--allow-remote" in refused.err
