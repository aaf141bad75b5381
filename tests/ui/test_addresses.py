"""What an address opens, and what it does when it asks for something that is not here."""

import pytest

from statebench_core.formats.loading import builtin_text, format_from_text
from statebench_core.formats.writing import file_text
from statebench_core.ui.shell.address import Address
from tests.helpers import page_text, prompt_box, widget


@pytest.mark.parametrize(
    ("name", "query", "message"),
    [
        ("build", {"tier": "hardest"}, "as “hardest”, which is not here"),
        ("build", {"length": "1e3"}, "Length as “1e3”"),
        ("build", {"filler": "nan"}, "Filler share as “nan”"),
        ("build", {"strict": "yes"}, "either true or false"),
        ("probe", {"model": "openai/gpt-6-sol", "budget": "-1"}, "as “-1”, and here it is a number from 0.0 up"),
        ("curves", {"models": "nobody"}, "Models as “nobody”"),
        ("curves", {"point": "general, 7"}, "the point as “general, 7”"),
        ("build", {"trial": "0123abcd"}, "the trial as “0123abcd”"),
    ],
)
def test_what_an_address_asks_for_in_vain_is_named_and_can_be_left_out(open_page, name, query, message):
    app = open_page(name, **query)
    assert message in page_text(app)
    assert "Ask" not in [button.label for button in app.button]
    assert not widget(app.button, "Leave it out").click().run().error


def test_released_addresses_open_what_they_did(open_page):
    app = open_page("curves", show="Recorded: all but the lab", tiers="solvable", conditions="no filler, strict")
    assert not app.error
    assert app.multiselect("conditions").value == ["no filler, strict"]
    app = open_page("build", source="Ai2's test set", sample="3", preview="choice", **{"published-variables": "8"})
    assert (app.selectbox("published-variables").value, app.number_input("sample").value) == (8, 3)


def test_a_link_carries_the_problem_and_the_model_and_the_rest_stays_with_its_page():
    here = Address("Build", {"tier": ["solvable"], "preview": ["choice"]})
    here.left_at["Probe"] = {"probe": ["Sweep"], "tier": ["general"], "length": ["9"]}
    assert here.for_link("Probe", {}) == {"probe": ["Sweep"], "tier": ["solvable"]}
    assert here.for_link("Probe", {"seed": 2}) == {"tier": ["solvable"], "seed": ["2"]}


def test_a_browser_whose_address_lags_behind_loses_no_choice(open_page):
    app = open_page("probe", model="openai/gpt-6-sol")
    lagging = dict(app.query_params)
    app.number_input("budget-checkup").set_value(1.0).run()
    assert app.query_params["budget"] == "1.0"
    app.query_params = lagging
    assert app.run().number_input("budget-checkup").value == 1.0


def test_a_format_that_was_saved_over_still_opens_from_its_own_address(open_page, store):
    app = open_page("formats", section="Your own", domain="Formats that exist", editing="true")
    ids = []
    for verb in ("Jot", "Pen"):
        text = builtin_text("spreadsheet").replace("Type {value}", f"{verb} {{value}}")
        widget(app.text_area, "Format file").input(text).run()
        widget(app.text_input, "Name").input("mine")
        widget(app.button, "Save under this name").click().run()
        ids.append(store.texts.named("format")[-1].text_id)
    assert "Jot " in prompt_box(open_page("build", format=ids[0], tier="aperiodic")).value
    latest = open_page("build", format=ids[1])
    assert "Pen " in prompt_box(latest).value
    assert [label for label in latest.selectbox("format").options if "mine" in label] == ["mine (yours)"]


@pytest.mark.parametrize("name", ["python", "cube-painting", "integer-code"])
def test_a_stored_format_is_written_back_as_the_file_that_gives_it(name):
    format = format_from_text(builtin_text(name))
    assert format_from_text(file_text(format)) == format
    assert format_from_text(file_text(format.grown)) == format
