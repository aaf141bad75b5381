import re

import statebench_core as sb
from tests.helpers import page_text, record, widget


def test_a_cell_is_named_by_one_of_its_trials(open_page, store):
    record(store, "baseline/window-32", sb.Grid(lengths=[8, 16, 32, 64], problems=4))
    trial_id = sb.results().query("tier == 'general'")["trial_id"].iloc[-1]
    text = page_text(open_page("curves", view="Scorecard", cell=trial_id))
    assert re.search(r"general in integer-code: 2\d \(", text)
    assert "solvable in" not in text
    assert "which is not here" in open_page("curves", view="Scorecard", cell="gone").error[0].value


def test_probe_searches_sealed_and_then_simple_problems_unless_told_otherwise(open_page, settle):
    chosen = {"probe": "Horizon", "model": "baseline/first-write", "horizon_tiers": "general"}
    for family, shortest in (({}, 1), ({"horizon_family": "published"}, 3)):
        app = open_page("probe", **chosen, **family)
        widget(app.button, "Find the horizon").click().run()
        assert f"general in integer-code: below {shortest}," in page_text(settle(app))


def test_the_report_begins_with_the_scorecard(store, tmp_path):
    record(store, "baseline/exact", sb.Grid(tiers="general", lengths=[8, 16], problems=6))
    sections = sb.report(tmp_path / "report.html").read_text(encoding="utf-8").split("<h2>")
    assert sections[1].startswith("Scorecard")
    assert "beyond 16" in sections[1]


def test_a_cell_of_a_check_ups_scorecard_leads_to_its_trials(open_page):
    run = sb.checkup("baseline/window-32", tiers="general", max_length=64).evidence.run
    cell = sb.results().query("sealed and format == 'python' and not stepwise")["trial_id"].iloc[0]
    app = open_page("curves", show=run.run_id, view="Scorecard", cell=cell)
    assert "Click a point" in page_text(widget(app.button, "Explore these trials").click().run())
