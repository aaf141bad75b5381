"""A result on screen is of the inputs on screen, and a run is never taken for another."""

from dataclasses import replace
from threading import Event

import pytest

import statebench_core as sb
from statebench_core.analysis.results import Results
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import load_format
from statebench_core.formats.typed.program import parse_program, render_elsewhere
from statebench_core.lab.checkpoints import read_logs, shipped_folder
from statebench_core.lab.curriculum import standard_test
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import import_trials
from statebench_core.store.recorded import bundled_runs
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.ui.lab.results import TESTS, current_points
from tests.helpers import page_text, record, widget
from tests.models.stand_in import Script

SMALL = {"probe": "Sweep", "sweep_tiers": "general", "sweep_lengths": "8", "sweep_problems": "2"}
GRID = Grid(tiers="general", lengths=8, problems=2)


def press(app, label, settle):
    return settle(widget(app.button, label).click().run())


def test_a_result_leaves_with_its_inputs_comes_back_with_them_and_goes_with_its_run(open_page, settle, store):
    app = press(open_page("probe", model="baseline/exact", **SMALL), "Run the sweep", settle)
    assert "Finished · 2 of 2" in page_text(app)
    assert "Finished" not in page_text(app.number_input("seed").set_value(1).run())
    assert "Finished · 2 of 2" in page_text(app.number_input("seed").set_value(0).run())
    store.delete_run(next(iter(store.runs())).run_id)
    assert "Finished" not in page_text(app.run())


def test_a_waiting_plan_gives_way_to_a_result_that_the_controls_already_have(open_page, settle):
    app = press(open_page("probe", model="baseline/exact", **SMALL), "Run the sweep", settle)
    press(app.number_input("seed").set_value(1).run(), "Check size and cost first", settle)
    assert "Finished · 2 of 2" in page_text(settle(app.number_input("seed").set_value(0).run()))
    assert "Start" not in [button.label for button in app.button]


def test_a_run_in_which_every_call_failed_is_not_called_finished(open_page, settle, server):
    server.default = Script(ending="cut")
    app = press(open_page("probe", model="openai/gpt-6-luna", **SMALL), "Run the sweep", settle)
    text = page_text(press(app, "Yes, spend it", settle))
    assert "Failed: no trial got a reply" in text
    assert "Finished" not in text
    assert "on attempts that gave none" in page_text(open_page("curves", view="Runs"))


def test_a_saved_reply_takes_the_place_of_its_stream_before_the_run_has_ended(open_page, settle, server, monkeypatch):
    ending, may_end, end_run = Event(), Event(), Store.end_run

    def end_run_late(*arguments):
        ending.set()
        may_end.wait(60)
        end_run(*arguments)

    monkeypatch.setattr(Store, "end_run", end_run_late)
    server.default = Script(reasoning="Let me see.")
    app = press(open_page("build", model="openai/gpt-6-luna"), "Ask", settle)
    widget(app.button, "Yes, spend up to that").click().run()
    assert ending.wait(60)
    while_ending = page_text(app.run())
    may_end.set()
    assert while_ending.count("Let me see.") == page_text(settle(app)).count("Let me see.") == 1


def test_a_plan_that_counted_on_a_deleted_run_is_made_again(open_page, settle, server, store):
    app = press(open_page("probe", model="openai/gpt-6-luna", **SMALL), "Run the sweep", settle)
    press(press(app, "Yes, spend it", settle), "Check size and cost first", settle)
    assert "nothing new to pay for" in page_text(app)
    store.delete_run(next(iter(store.runs())).run_id)
    assert "to at most $" in page_text(press(app, "Start", settle))
    assert len(server.calls) == 2


def test_a_budget_with_no_known_price_points_to_the_price_box(open_page, settle, server):
    app = press(open_page("probe", model="openai/unheard-of", budget="5", **SMALL), "Run the sweep", settle)
    assert "in the box “Price”, as in 2,10" in page_text(app)
    assert "--price" not in page_text(app)
    assert not widget(app.text_input, "Price").input("2,10").run().error
    assert "to at most $" in page_text(press(app, "Run the sweep", settle))


def test_two_models_draws_what_its_verdict_tests(open_page, store):
    record(store, "baseline/exact", GRID)
    record(store, "baseline/last-write", GRID)
    app = open_page("curves", view="Compare", metric="per-variable")
    assert all("Share of values" not in chart.proto.spec for chart in app.get("vega_lite_chart"))


def test_an_imported_run_is_called_imported(open_page, store, tmp_path):
    colleague = Store(":memory:")
    record(colleague, "baseline/exact", GRID, name="theirs")
    export_trials(tmp_path / "run.csv", entries(colleague, colleague.runs()))
    import_trials(tmp_path / "run.csv", store)
    app = open_page("curves", view="Curves")
    assert {"Imported: theirs", "Yours and imported"} <= set(app.selectbox("show").options)
    assert "2 imported" in page_text(app)


def test_typed_programs_are_compared_across_formats(store):
    problems = [parse_program(f"x = 1; y = {value}; x = y").problem for value in (2, 3)]
    for name in ("python", "spreadsheet"):
        record(store, "baseline/exact", [render_elsewhere(problem, load_format(name)) for problem in problems])
    assert "2 of 2 were right" in sb.compare_formats(sb.results()).sentence


def test_recorded_results_take_in_none_of_the_users_trials(store):
    pytest.importorskip("torch")
    before = current_points(TESTS["unpolished"])
    recipe = read_logs(shipped_folder())["gdn-signed-general"].recipe
    length = standard_test(recipe).lengths[0]
    asked = Grid(tiers="general", lengths=length, variables=recipe.variables, values=recipe.values, problems=1, seed=77)
    record(store, "lab/gdn-signed-general", asked)
    assert current_points(TESTS["unpolished"])["score"].tolist() == before["score"].tolist()


def test_a_recorded_trial_that_the_user_repeated_keeps_its_own_reply(store):
    results = Results(store)
    run, trial = next(entries(bundled_runs(), [run for run in bundled_runs().runs() if run.name == "generate"]))
    repeated = trial.answered(replace(trial.call, reply=replace(trial.call.reply, text="mine")))
    store.save([(replace(run, origin="yours"), repeated)])
    assert results.trial(trial.trial_id, "yours").call.reply.text == "mine"
    assert results.trial(trial.trial_id, "recorded").call == trial.call
