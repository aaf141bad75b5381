import json
import re
from urllib.parse import parse_qsl

import pytest

import statebench_core as sb
from statebench_core.analysis.curves import Layout, curve_points, placed
from statebench_core.analysis.results import Results
from statebench_core.formats.grid import Grid
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.teaching.recorded import DEMO_RUN, runs_by_name, title_of
from statebench_core.views.charts.curves import curve_layers
from tests.helpers import page_text, record, widget
from tests.planted import fading, slipping

GRID = Grid(lengths=[8, 128], variables=[3, 5], problems=3)


VIEWS = [
    {"view": "Curves"},
    {"view": "Curves", "heat": "true"},
    {"view": "Scorecard"},
    {"view": "Compare"},
    {"view": "Failures"},
]


def test_a_new_user_sees_a_real_model_fall_on_three_tiers_and_its_measured_horizons(open_page):
    app = open_page("curves")
    assert "did not chat" in page_text(app) and len(widget(app.get("button_group"), "Section").options) == 5
    points = app.session_state["figures"]["curves"].numbers.sort_values("x").groupby("series")["accuracy"]
    assert (points.first() >= 0.9).all() and (points.last() < 0.5).sum() == 3
    horizons = open_page("curves", view="Scorecard").session_state["figures"]["scorecard"].numbers
    assert (horizons["status"] == "found").sum() >= 3


def test_recorded_runs_are_offered_under_titles(open_page):
    assert [name for name in runs_by_name() if title_of(name) == name] == []
    assert open_page("curves").selectbox("show").options[2] == title_of(DEMO_RUN)


@pytest.mark.parametrize(
    "view",
    [*VIEWS, *({"view": "Failures", "failures": name} for name in ("Where wrong values came from", "Where logs slip"))],
    ids=str,
)
def test_every_view_draws_the_users_own_trials(open_page, store, view):
    record(store, "baseline/last-write", GRID)
    record(store, "baseline/exact", GRID)
    if "logs" in str(view):
        sb.slips(slipping(0.1), GRID, version="1")
    app = open_page("curves", **view)
    assert app.selectbox("show").value == "Your trials"
    assert not app.error
    assert app.get("vega_lite_chart")


@pytest.mark.parametrize("view", VIEWS, ids=str)
def test_every_view_copes_with_nothing_but_errors(open_page, store, view):
    record(store, lambda prompt: "", Grid(tiers="general", lengths=8, problems=2))
    app = open_page("curves", **view)
    assert not app.error
    assert any(words in page_text(app) for words in ("2 errors", "2 trials", "all of one model"))


def test_a_typed_programs_run_opens_on_its_trial(open_page, store):
    run = record(store, "baseline/exact", [sb.parse_program("pears = 3")]).run
    assert "ANSWER: pears = 3" in page_text(open_page("curves", show=run.run_id))


def test_gates_are_named_in_one_order_and_apart_from_the_recorded_ones(open_page):
    model = fading(60)
    sb.gate(model, record="nightly.json", version="1", margin=0.3)
    for variant in ("q8", "q4"):
        sb.gate(model, against="nightly.json", version="1", variant=variant)
    app = open_page("curves", view="Gates")
    titles = re.findall(r"\*\*(\d\. [^*]*)\*\*", page_text(app))
    [drawn] = app.session_state["figures"]["gates"].chart.to_dict()["datasets"].values()
    assert [mark["label"] for mark in drawn] == [title for title in titles if " · q" in title]
    assert len(titles) == 3 and all(title.endswith("nightly.json") for title in titles)
    assert widget(app.selectbox, "Model").options == ["function/fading"]


def test_the_panels_of_a_memory_run_are_titled_by_what_differs(open_page):
    app = open_page("curves", show="Recorded: memory-3b", view="Curves")
    expression = app.session_state["figures"]["curves"].chart.to_dict()["facet"]["header"]["labelExpr"]
    titles = json.loads(expression.removesuffix("[datum.value]")).values()
    assert any(title.endswith("notes'") for title in titles) and max(map(len, titles)) < 45


@pytest.mark.parametrize("axis", ["tokens", "variables", "filler", "dependency", "sensitivity"])
def test_filters_and_layout_come_from_the_url(open_page, store, axis):
    record(store, "baseline/last-write", GRID)
    app = open_page("curves", x=axis, tiers="general", metric="per-variable", color="model")
    assert "12 attempted" in page_text(app)
    assert "Share of values right" in app.get("vega_lite_chart")[0].proto.spec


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
    assert " of 160 were right" in page_text(open_page("curves", view="Compare", show="Recorded: scorecard"))


def test_any_trial_opens_on_build_and_looking_at_it_runs_nothing(open_page, store):
    view = {"show": "Recorded: lab-general", "models": "lab/transformer-rope-general", "lengths": 256}
    app = open_page("curves", **view, point="general, standard, 256")
    [link] = [link.proto for link in app.get("page_link") if link.proto.label.startswith("Open it on Build")]
    build = open_page("build", **dict(parse_qsl(link.query_string)))
    assert "lab/transformer-rope-general" in page_text(build) and not build.error
    assert not store.runs()
