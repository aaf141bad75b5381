"""The widget, worked through its controls."""

import time

import pytest

import statebench_core as sb

pytestmark = pytest.mark.slow


def press(widget, button):
    button.click()
    while not widget._stop.disabled:
        time.sleep(0.02)


def test_it_takes_a_problems_keywords_and_follows_its_controls():
    widget = sb.explore(tier="solvable", length=4, index=3, format="sql")
    expected = sb.render(sb.problem("solvable", simple=True, variables=4, length=4, index=3), "sql")
    assert (widget.prompt.prefix, widget.trial) == (expected.prefix, None)
    widget._length.value = 8
    assert widget.prompt.problem.length == 8
    assert sb.explore(sealed=True).prompt.problem.family.sealed


def test_an_edit_is_asked_in_every_format_and_a_mistake_in_it_is_named():
    widget = sb.explore("baseline/exact")
    widget._text.value = "x = 1\ny += 2"
    assert "Line 2" in widget._status.value
    widget._text.value = "x = 1\ny = x"
    press(widget, widget._ask_all)
    assert (widget.trial.outcome, widget.trial.reply) == ("correct", "ANSWER: x = 1; y = 1")
    assert len(widget._verdicts.children) > len(sb.FORMATS) - 1


def test_a_paid_model_needs_a_budget(server):
    widget = sb.explore("openai/gpt-6-luna")
    press(widget, widget._ask)
    while "budget=1" not in widget._status.value:
        time.sleep(0.02)
    assert not server.calls
