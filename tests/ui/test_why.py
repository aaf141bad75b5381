"""Belief maps and format anatomy in the app."""

import pytest

import statebench_core as sb
from statebench_core.models.baselines import Baseline
from tests.helpers import page_text, record, widget

pytestmark = pytest.mark.slow
MAP = "Map its beliefs"


def test_probe_maps_formats_side_by_side_and_sums_up_many_problems(open_page, settle):
    view = {"probe": "Belief map", "model": "baseline/last-write", "mode": "choice", "map_formats": "python"}
    app = open_page("probe", **view)
    said = page_text(settle(widget(app.button, MAP).click().run()))
    assert "as integer-code: its top value is right in" in said
    assert "as python: its top value is right in" in said
    assert "its top value" not in page_text(open_page("probe", **view, seed="1"))

    app = open_page("probe", **view, map_problems="3")
    assert "As python, on 3 general problems" in page_text(settle(widget(app.button, MAP).click().run()))


def test_a_wrong_answer_is_mapped_on_build_and_the_map_stays_off_the_curves(open_page, settle, store):
    record(store, "baseline/last-write", sb.Grid(tiers="general", lengths=128, problems=1))
    app = open_page("build", trial=next(store.trials()).trial_id, detail="Where it loses track")
    assert "at 24 of the 134 statements" in page_text(settle(widget(app.button, MAP).click().run()))
    assert "1 attempted" in page_text(open_page("curves"))


def test_a_stored_map_opens_on_curves(open_page, store):
    sb.beliefs("baseline/first-write", [sb.render(sb.problem(), format) for format in ("python", "spreadsheet")])
    [run] = store.runs()
    assert "first-write (algorithm) as spreadsheet" in page_text(open_page("curves", show=run.run_id))
    assert not open_page("curves", show=run.run_id, view="Runs").error


def test_the_guilty_part_opens_in_the_editor_and_its_repair_meets_fresh_problems(open_page, settle, store, monkeypatch):
    answer = Baseline.answer

    def stumbling(self, request, channel):
        return answer(Baseline("window-1") if "Type " in request.prefix else self, request, channel)

    monkeypatch.setattr(Baseline, "answer", stumbling)
    app = open_page("formats", section="Which part?", model="baseline/exact", part_problems="12")
    assert "Changing the statements carries −100" in page_text(
        settle(widget(app.button, "Find the part").click().run())
    )
    seen = {trial.problem_id for trial in store.trials()}

    widget(app.button, "Repair the statements of spreadsheet").click().run()
    editor = widget(app.text_area, "Format file")
    assert editor.value.splitlines()[1] == 'statements.constant = "Type {value} into {target}."'
    assert "Reword the part" in page_text(app)
    editor.input(editor.value.replace("Type {value} into {target}.", "Into {target} type {value}.")).run()
    said = page_text(settle(widget(app.button, "Test the repair on fresh problems").click().run()))
    assert "12 of 12 were right for spreadsheet-repaired, and 0 of 12 for spreadsheet" in said
    assert not seen & {trial.problem_id for trial in store.trials() if trial.format.name == "spreadsheet-repaired"}
