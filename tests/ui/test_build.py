"""Build's loop."""

import json

import pytest

import statebench_core as sb
from statebench_core.formats.loading import builtin_text
from statebench_core.teaching.grid import grid_models
from statebench_core.ui.shell import workspace
from tests.helpers import page_text, prompt_box, widget
from tests.models.stand_in import Script


def press(app, label, settle):
    return settle(widget(app.button, label).click().run())


def curves(app):
    [chart] = app.get("vega_lite_chart")
    return json.loads(chart.proto.spec)["layer"][-1]["encoding"]["color"]["scale"]["domain"]


def verdicts(app):
    return {
        button.label.replace("\\", ""): button for button in app.button if (button.key or "").startswith("verdict-")
    }


def test_it_opens_on_a_recorded_problem_and_a_longer_one_adds_lines(open_page, store):
    app = open_page("build")
    short = prompt_box(app).value
    assert all(name in page_text(app) and name in curves(app) for name in grid_models())
    widget(app.select_slider, "Length").set_value(4).run()
    assert prompt_box(app).value.startswith(short.rpartition("\n\n")[0]) and prompt_box(app).value != short
    assert not store.runs()


def test_where_nothing_was_recorded_it_offers_the_nearest_point(open_page):
    app = open_page("build", tier="aperiodic", format="shell", length="20")
    assert "No model was recorded" in page_text(app) and not app.get("vega_lite_chart")
    [nearest] = [button for button in app.button if button.label.startswith("Go to the nearest: overwritten")]
    assert grid_models()[0] in page_text(nearest.click().run()) and app.query_params["length"] == "16"
    assert "python" in nearest.label


def test_ones_own_points_join_the_curve_and_a_poke_comes_back_after_a_restart(open_page, settle):
    app = press(open_page("build", model="baseline/first-write"), "Ask", settle)
    assert "first-write (algorithm) (yours)" in curves(app)
    prompt_box(app).input(prompt_box(app).value.replace("a = ", "apples = ")).run()
    assert "ANSWER: " in page_text(press(app, "Ask", settle)) and "apples" in page_text(app)

    workspace._shared.clear()
    history = open_page("build", detail="History").dataframe[0].value
    assert len(history) == 2 and "apples" in history["program"][0] and set(history["verdict"]) == {"wrong"}
    typed = sb.results().query("ad_hoc")["trial_id"].item()
    assert "apples = " in prompt_box(open_page("build", trial=typed)).value


def test_one_press_asks_every_format_and_each_verdict_opens_its_reply(open_page, settle):
    app = press(open_page("build", model="baseline/exact"), "In every format", settle)
    assert list(verdicts(app)) == list(sb.FORMATS)
    verdicts(app)["sql"].click().run()
    assert app.selectbox("format").value == "sql" and list(verdicts(app)) == list(sb.FORMATS)


def test_a_failure_is_shrunk_and_the_small_program_opens(open_page, settle):
    app = press(open_page("build", model="baseline/last-write", length="64", format="python"), "Ask", settle)
    assert "still fails on 2 statements, down from 70" in page_text(press(app, "Shrink it", settle))
    workspace._shared.clear()
    app = open_page("build", **app.query_params)
    assert prompt_box(widget(app.button, "Open the small program").click().run()).value.count(" = ") == 2


def test_one_budget_covers_a_tab_until_it_is_used_up(open_page, settle, server):
    server.default = Script(output_tokens=1_000)
    view = {"model": "openai/gpt-6-sol", "max_output_tokens": "1000", "price-openai/gpt-6-sol": "0,100"}
    app = press(open_page("build", **view), "Ask", settle)
    assert not server.calls
    widget(app.number_input, "Budget for this tab, $").set_value(0.35)
    assert "$0.25 left of $0.35" in page_text(settle(press(app, "Yes, spend up to that", settle)))

    settle(press(app, "In every format", settle))
    assert len(server.calls) == 3 and "does not cover the next call" in page_text(app)
    assert "Yes, spend up to that" in [button.label for button in press(app, "In every format", settle).button]
    other_tab = press(open_page("build", **view, seed="1"), "Ask", settle)
    assert "Yes, spend up to that" in [button.label for button in other_tab.button] and len(server.calls) == 3


@pytest.mark.parametrize("text", ["a <- 54;\nb <- a;", "a := 54;\nb := a;"])
def test_a_pasted_program_is_sent_as_it_was_typed(open_page, settle, store, text):
    app = open_page("build", model="baseline/exact")
    prompt_box(app).input(f"{text}\nc += 1").run()
    assert "Line 3" in page_text(app) and prompt_box(app).value.endswith("c += 1")
    press(prompt_box(app).input(text).run(), "Ask", settle)
    [trial] = store.trials()
    assert text.replace("\n", " ") in trial.prompt().prefix and trial.outcome == "correct"


def test_a_line_of_ones_own_format_can_be_edited_and_reworded(open_page, store):
    key = store.texts.keep(
        "format", builtin_text("spreadsheet").replace("Type {", "Jot {").replace('"spreadsheet"', '"jot"'), "jot"
    )
    app = open_page("build", format=key, tier="aperiodic", simple="true", length="1", variables="2")
    prompt_box(app).input(prompt_box(app).value.replace("\n\nAfter", " Jot 777 into cell A1.\n\nAfter")).run()
    assert "777" in page_text(app) and not app.error
    assert "a = 777" in prompt_box(app.selectbox("rewrite_as").select("python").run()).value
