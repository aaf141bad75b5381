"""A finding comes back from the store alone, and a new study needs only its class, a chart and the registry."""

import json
import shutil
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated

import pytest

import statebench_core as sb
from statebench_core import registry
from statebench_core.running.rounds import Batch, Round
from statebench_core.settings import Setting
from statebench_core.store.store import Store
from statebench_core.studies.study import GridStudy
from statebench_core.studies.sweep.study import Sweep
from tests.fixtures import write_checks, write_studies
from tests.helpers import page_text, widget
from tests.planted import fading

pytestmark = pytest.mark.slow
RELEASED = Path(__file__).parents[1] / "fixtures" / "released" / "cc93ab9-studies"
STUDIES = write_studies.STUDIES | {
    "remedies": lambda **more: sb.remedies(write_studies.MODEL, sb.Grid(**write_studies.GRID), suffix="Go.", **more)
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_finding_is_the_same_live_from_the_store_and_after_an_import(name, cli, open_page):
    live = STUDIES[name](name=name, store="first.sqlite")
    sb.import_results(sb.export_results("run.csv", store="first.sqlite"))
    for stored in (sb.finding(name, store="first.sqlite"), sb.finding(name)):
        assert (stored.status, stored.sentence) == ("finished", live.sentence)
        assert stored.table.equals(live.table)
        assert f"Run: {name}" in " ".join(stored.chart().title.text)
    assert live.sentence.splitlines()[0] in cli("results", "--run", name).err
    page = open_page("curves", show=sb.runs()["run_id"].item())
    assert (widget(page.get("button_group"), "Section").value, len(page.get("vega_lite_chart"))) == ("Finding", 1)


def test_a_released_stores_findings_open_whole_and_its_studies_repeat_no_call():
    expected = json.loads((RELEASED / "expected.json").read_text())
    store = shutil.copy(RELEASED / "store.sqlite", "copy.sqlite")
    for name in write_studies.STUDIES.keys() - {"horizon"}:
        assert json.loads(sb.finding(name, store=store).table.to_json()) == expected[name]

    today = write_studies.facts(store)
    assert all(today[name] == expected[name] for name in write_studies.STUDIES.keys() - {"horizon"})
    # The search now goes on with simple problems, and those are all that is asked.
    results = sb.results(store=store)
    assert sorted(results.loc[~results["simple"], "trial_id"]) == [row[0] for row in expected["results"]]
    assert [run[:2] for run in today["runs"]] == [run[:2] for run in expected["runs"]]
    assert sum(run.calls for run in Store(store).runs()) == results["simple"].sum()


def test_roles_and_findings_are_recovered_from_a_released_export(store):
    sb.import_results(RELEASED / "export.jsonl.gz")
    expected = json.loads((RELEASED / "expected.json").read_text())
    assert {trial.role for trial in store.trials()} == {"result", "typed", "map", "mixture"}
    assert sorted(sb.results()["trial_id"]) == [row[0] for row in expected["results"]]
    for name in ("read map", "asked map", "anatomy"):
        assert json.loads(sb.finding(name).table.to_json()) == expected[name]


def test_an_imported_run_that_misdescribes_its_study_gets_one_clear_error():
    STUDIES["anatomy"](name="odd", store="first.sqlite")
    text = sb.export_results("run.jsonl", store="first.sqlite").read_text()
    Path("run.jsonl").write_text(text.replace('\\"first\\"', '\\"frist\\"'))
    sb.import_results("run.jsonl")
    with pytest.raises(sb.WorkbenchError, match="says of its study cannot be read"):
        sb.finding("odd")


@dataclass(frozen=True)
class Tally(GridStudy):
    """Count the right answers."""

    name, title, button = "tally", "Tally", "Count them"

    _: KW_ONLY
    noun: Annotated[str, Setting("Noun", "What to call them.")] = "answers"

    def rounds(self, progress):
        yield Round([Batch(self.grid)])

    def finding(self, evidence):
        return replace(Sweep(self.grid).finding(evidence), answer=f"{evidence.frame['correct'].sum():.0f} {self.noun}.")


def test_one_line_in_the_registry_gives_a_study_its_command_function_and_panel(monkeypatch, cli, open_page):
    monkeypatch.setattr("statebench_core.studies.sweep.study.Tally", Tally, raising=False)
    monkeypatch.setitem(registry.STUDIES, "tally", "sweep.study:Tally")
    assert "3 hits." in cli("tally", "baseline/exact", "--problems", 3, "--noun", "hits").err
    assert sb.tally("baseline/exact", noun="wins").answer == "20 wins."
    page = open_page("probe", probe="Tally", model="baseline/exact", tally_noun="wins")
    assert "From the store" in page_text(page) and "20 wins." in page_text(page)
    with Store() as store:
        assert {run.study for run in store.runs()} == {"tally"}


CHECKS = RELEASED.with_name("a6f2c2e-checks")
# The figures that must not move. Sentences have been reworded, and some estimates corrected.
LASTING = {
    "slips": ["kind", "steps", "slips", "rate"],
    "remedies": ["remedy", "accuracy", "gap", "low", "high"],
    "memory": ["memory", "accuracy", "gap", "low", "high"],
    "gate": ["verdict", "problems", "accuracy"],
}


@pytest.mark.parametrize("source", ["store.sqlite", "export.jsonl.gz"])
def test_the_findings_of_the_release_with_the_check_up_open_whole(source):
    expected = json.loads((CHECKS / "expected.json").read_text())
    if source == "store.sqlite":
        shutil.copy(CHECKS / source, "copy.sqlite")
    else:
        sb.import_results(CHECKS / source, store="copy.sqlite")
    today = {name: sb.finding(name, store="copy.sqlite") for name in expected}
    for name, finding in today.items():
        assert set(expected[name][0]) <= set(finding.table.columns)
    for name, columns in LASTING.items():
        rows = json.loads(today[name].table[columns].to_json(orient="records"))
        assert [row for row in expected[name] if {column: row[column] for column in columns} not in rows] == []
    choice = today["checkup"].table.iloc[0]
    assert (choice["model"], choice["value"]) == (expected["checkup"][0]["model"], expected["checkup"][0]["value"])


def test_that_releases_studies_repeat_no_call_and_its_gate_file_still_tests():
    shutil.copy(CHECKS / "store.sqlite", "copy.sqlite")
    with Store("copy.sqlite") as store:
        before = {trial.trial_id: trial.call for trial in store.trials()}
        calls = {run.study: run.calls for run in store.runs()}
    for name, study in write_checks.STUDIES.items():
        # The check-up has new questions, and so asks new problems.
        assert study(name=name, store="copy.sqlite").evidence.run.calls == calls[name] or name == "checkup"
    with Store("copy.sqlite") as store:
        assert {trial.trial_id: trial.call for trial in store.trials()}.items() >= before.items()
    for model, verdict in ((write_checks.GATED, "pass"), (fading(5), "fail")):
        assert sb.gate(model, against=CHECKS / "gate.json", version="1").table["verdict"].item() == verdict
