"""Sealed problems and newcomers in the app."""

import re
from html import unescape

import pytest

import statebench_core as sb
from statebench_core.formats.statements import statement_lines
from statebench_core.views.html.problem import prompt_block
from statebench_core.views.html.stepper import stepper
from tests.helpers import page_text, widget


def test_one_control_chooses_the_family_and_an_old_address_still_works(open_page):
    app = open_page("build", strict="true", tier="solvable", detail="Distractors")
    assert widget(app.radio, "Kind of problem").value == "strict"
    widget(app.radio, "Kind of problem").set_value("sealed").run()
    assert "sealed" in app.query_params
    assert "strict" not in app.query_params
    assert page_text(app).count("in the order") == 4


def test_a_problem_too_short_to_seal_is_explained_and_the_controls_stay(open_page):
    app = open_page("build", sealed="true", length="8")
    assert "length 16 or more" in page_text(app)
    assert not widget(app.radio, "Kind of problem").set_value("published").run().error


def test_a_sealed_sweep_starts_at_lengths_that_can_be_sealed(open_page):
    app = open_page("probe", probe="Sweep", sealed="true")
    assert (widget(app.multiselect, "Lengths").value, len(app.error)) == (["16", "32", "64"], 0)


@pytest.mark.parametrize("format", ["integer-code", "people-in-rooms"])
@pytest.mark.parametrize(
    "settings", [{}, {"tier": "solvable", "upfront": True}, {"filler": 0.4, "filler_level": "hard"}]
)
def test_the_arrivals_are_marked_in_the_prompt_and_the_braid(format, settings):
    prompt = sb.render(sb.problem(variables=2, newcomers=3, length=12, **settings), format)
    trace, shown = prompt.problem.trace, str(prompt_block(prompt, "generate"))
    lines = statement_lines(trace, prompt.format)
    assert list(map(unescape, re.findall('class="arrival whole">(.*?)<', shown))) == [
        lines[line] for line in trace.arrivals
    ]
    assert unescape(re.sub("<.*?>", "", shown)) == prompt.text()
    assert str(stepper(trace, prompt.format, 0)).count(" arrival") == 3


def test_a_crowd_is_drawn_a_few_at_a_time():
    prompt = sb.render(sb.problem(newcomers=195, length=400))
    for followed in (None, 7):
        assert 3 < str(stepper(prompt.problem.trace, prompt.format, 300, followed)).count('class="muted"') < 25


def test_the_audit_can_ask_with_no_options(open_page):
    app = open_page("data", audit_mode="generate", audit_tiers="solvable", audit_lengths="256", audit_problems="20")
    report = widget(app.button, "Run the audit").click().run().dataframe[0].value
    assert report.loc[report["beats_chance"], "guesser"].tolist() == ["gap-and-offset"]
