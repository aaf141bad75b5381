"""Pages keep what is stored, compare by any setting, and say only what is so."""

import re
from dataclasses import replace

import pytest

import statebench_core as sb
from statebench_core.formats.loading import load_format
from statebench_core.ui.shell import workspace
from statebench_core.ui.shell.wording import in_the_apps_words
from tests.conftest import ROOT
from tests.helpers import page_text, widget
from tests.models.asking import problems


def restart():
    workspace._shared.clear()


@pytest.mark.parametrize(
    ("page", "query", "button", "result"),
    [
        ("probe", {"probe": "Belief map"}, "Map its beliefs", "top value is right"),
        ("probe", {"probe": "Try remedies", "remedies_problems": "2"}, "Try them", "three solved examples"),
    ],
)
def test_a_result_comes_back_after_a_restart(open_page, settle, page, query, button, result):
    query = query | {"model": "baseline/exact"}
    app = open_page(page, **query)
    assert result not in page_text(app)
    settle(widget(app.button, button).click().run())
    restart()
    text = page_text(open_page(page, **query))
    assert result in text and "From the store" in text


@pytest.mark.parametrize(
    ("run", "said"), [("anatomy-r-trivial", "Changing the statements"), ("remedies", "three solved")]
)
def test_a_recorded_study_opens_on_its_finding(open_page, run, said):
    assert said in page_text(open_page("curves", show=f"Recorded: {run}"))


def test_the_app_compares_by_any_setting(open_page):
    for upfront in (False, True):
        sb.run("baseline/opening-cast", problems(12, tiers="aperiodic", newcomers=2, upfront=upfront))
    assert "12 of 12 were right for upfront on" in page_text(open_page("curves", view="Compare"))


def test_a_link_keeps_its_trials_when_a_namesake_arrives(open_page):
    mine = replace(load_format("python"), name="mine")
    sb.run("baseline/exact", problems(3, formats=[mine, "python"]))
    app = open_page("curves", view="Curves")
    for label in ("Formats", "Models"):
        control = widget(app.multiselect, label)
        control.select(control.options[0]).run()
    link = dict(app.session_state["address"].choices)
    sb.run("baseline/exact", problems(5, formats=replace(mine, constant="{target} := {value}")), variant="new")
    text = page_text(open_page("curves", **link))
    assert "is not here" not in text and "3 attempted" in text


def test_an_edit_that_no_prompt_used_is_called_that():
    edited = replace(load_format("python"), name="mine", copy="{target} := {source}")
    sentences = [
        sb.compare_formats(sb.run("baseline/exact", problems(3, tiers=tier, formats=["python", edited]))).sentence
        for tier in ("aperiodic", "general")
    ]
    assert ["No prompt used the edit" in sentence for sentence in sentences] == [True, False]


def test_every_flag_in_a_message_that_the_app_can_show_has_a_control():
    # These packages serve only the command line and Python.
    elsewhere = (
        "cli",
        "notebook",
        "harnesses",
        "lab",
        "gate",
        "wording.py",
        "choices.py",
        "choosing.py",
        "study.py",
        "grid.py",
    )
    paths = [path for path in (ROOT / "statebench_core").rglob("*.py") if set(elsewhere).isdisjoint(path.parts)]
    lines = [
        line for path in paths for line in path.read_text().splitlines() if re.search(r'^ *(raise|return|f?")', line)
    ]
    left = {flag for line in lines for flag in re.findall(r"(?<= )--[a-z][a-z-]+", in_the_apps_words(line))}
    assert left == set()
    assert (
        in_the_apps_words("Drop it, or use --mode generate or --mode choice.")
        == "Drop it, or set “Mode” to generate or choice."
    )


def test_the_demo_links_to_no_network_that_it_cannot_run(open_page, monkeypatch):
    monkeypatch.setenv("STATEBENCH_DEMO", "1")
    app = open_page("lab")
    assert not [link for link in app.get("page_link") if "model=lab" in link.proto.query_string]
    assert "The test of your own network goes on" in page_text(open_page("lab", lab="By length"))


def test_curves_shows_only_the_controls_and_headings_that_apply(open_page):
    def labels(**query):
        return {box.label for box in open_page("curves", **query).selectbox}

    assert "Accuracy" not in labels(show="Recorded: newcomers", x="arrival")
    cell = "recorded-" + sb.results("scorecard", samples=True)["trial_id"].iloc[-1]
    assert "10 models" not in page_text(open_page("curves", show="Recorded: scorecard", view="Scorecard", cell=cell))


@pytest.mark.parametrize(
    "step", ["The example", "The counts", "The curves", "Ten wordings", "Asked in chat", "The handout"]
)
def test_every_figure_of_the_demo_names_its_sources(open_page, step):
    figures = open_page("formats", slide=step).session_state["figures"].values()
    assert figures and all(re.match("Models?: SmolLM", figure.caption) for figure in figures)


def test_a_price_belongs_to_one_model(server, open_page, settle):
    app = open_page("probe", model="openai/gpt-6-luna", other_models="openai/gpt-6-sol", budget="0.1")
    widget(app.text_input, "Price of openai/gpt-6-sol").input("0.01,0.01").run()
    app.multiselect("other_models").set_value(["anthropic/claude-opus-5-5"]).run()
    assert widget(app.text_input, "Price of anthropic/claude-opus-5-5").value == ""
    plan = page_text(settle(widget(app.button, "Run the check-up").click().run()))
    assert "as given" not in plan and "claude-opus-5-5" in plan


def test_the_control_of_memories_takes_a_list_as_its_help_says(open_page):
    app = open_page("probe", probe="Memory", model="baseline/exact", memory_memory="last:2,notes")
    assert not app.error and "Test the memories" in [button.label for button in app.button]


def test_the_demos_cap_covers_studies(open_page, settle, monkeypatch):
    monkeypatch.setenv("STATEBENCH_DEMO", "1")
    app = open_page(
        "probe", probe="Belief map", model="baseline/exact", mode="generate", map_problems="30", length="32"
    )
    assert "allows 500 trials a run" in page_text(settle(widget(app.button, "Map its beliefs").click().run()))
