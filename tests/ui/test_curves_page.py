import pytest

import statebench_core as sb
from statebench_core.analysis.curves import Layout, curve_points, placed
from statebench_core.analysis.results import Results
from statebench_core.formats.grid import Grid
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.ui.curves.panels import VIEWS
from statebench_core.ui.curves.tours import TOURS
from statebench_core.views.charts.curves import curve_layers
from tests.helpers import page_text, record, widget
from tests.planted import slipping

GRID = Grid(lengths=[8, 128], variables=[3, 5], problems=3)


@pytest.mark.parametrize("tour", TOURS)
def test_every_tour_has_real_content(open_page, tour):
    app = open_page("curves")
    app.selectbox("tour").select(tour).run()
    assert not app.exception
    assert not app.error
    assert app.get("vega_lite_chart")
    assert TOURS[tour].guide in page_text(app)
    for name, value in TOURS[tour].controls.items():
        assert app.query_params[name] in (value, *value)
    assert TOURS[tour].guide not in page_text(
        app.multiselect("lengths").select(app.multiselect("lengths").options[0]).run()
    )


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_draws_the_users_own_trials(open_page, store, view):
    record(store, "baseline/last-write", GRID)
    record(store, "baseline/exact", GRID)
    if view == "Slips":
        sb.slips(slipping(0.1), GRID, version="1")
    app = open_page("curves", view=view)
    assert app.selectbox("show").value == "Your trials"
    assert not app.error
    assert app.get("vega_lite_chart") or len(app.dataframe[0].value) == 16


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_copes_with_nothing_but_errors(open_page, store, view):
    record(store, lambda prompt: "", Grid(tiers="general", lengths=8, problems=2))
    app = open_page("curves", view=view)
    assert not app.error
    assert any(
        words in page_text(app)
        for words in ("2 errors", "2 trials", "all of one model", "needs wrong answers", "has a step")
    )


@pytest.mark.parametrize("axis", ["tokens", "variables", "filler", "dependency", "sensitivity"])
def test_filters_and_layout_come_from_the_url(open_page, store, axis):
    record(store, "baseline/last-write", GRID)
    app = open_page("curves", x=axis, tiers="general", metric="per-variable", color="model")
    assert "12 attempted" in page_text(app)
    assert "Per-variable accuracy" in app.get("vega_lite_chart")[0].proto.spec


def test_a_run_is_renamed_and_deleted_only_after_confirmation(open_page, store):
    record(store, "baseline/exact", GRID)
    app = open_page("curves", view="Runs")
    widget(app.text_input, "Name").input("=first try")
    widget(app.button, "Rename").click().run()
    assert [run.name for run in store.runs()] == ["=first try"]
    widget(app.button, "Delete").click().run()
    assert store.runs()
    widget(app.button, "Delete it").click().run()
    assert not store.runs()


def test_an_uploaded_export_is_imported(open_page, store, tmp_path):
    colleague = Store(":memory:")
    record(colleague, "baseline/exact", GRID)
    export_trials(tmp_path / "run.csv", entries(colleague, colleague.runs()))
    app = open_page("data", data="Exchange results")
    app.file_uploader[0].upload("run.csv", (tmp_path / "run.csv").read_bytes()).run()
    assert "48 new trials" in page_text(widget(app.button, "Import").click().run())
    assert list(store.runs().values()) == [48]


def test_a_damaged_store_is_one_message_and_leaves_the_lessons_working(open_page, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "store.sqlite").write_text("not a database, though it is long enough to be one" * 20)
    assert "is damaged" in page_text(open_page("curves"))
    assert not open_page("learn").error


def test_series_with_the_same_chance_share_one_chance_line(store):
    record(store, "baseline/exact", Grid(tiers=["aperiodic", "general"], lengths=[8, 16], problems=2), mode="choice")
    layout = Layout(x="length", color="tier")
    chart = curve_layers(curve_points(placed(Results(store, samples=False).frame(), layout), layout), layout).to_dict()
    [rows] = chart["datasets"].values()
    assert [row["draws_chance"] for row in rows].count(True) == 2
    assert len(rows) == 4


def test_a_link_to_two_models_opens_on_a_pair_that_shares_problems(open_page):
    assert "Of 160 questions that both completed" in page_text(open_page("curves", view="Two models"))


def test_looking_at_a_wrong_trial_of_a_lab_network_runs_nothing(open_page, store):
    app = open_page("curves", show="Recorded: lab-general", models="lab/transformer-rope-general", lengths=256)
    app.query_params["point"] = "general, standard, 256"
    assert not widget(app.run().button, "Map its beliefs").disabled
    assert not app.error
    assert not store.runs()
