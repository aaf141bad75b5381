import pytest

from statebench_core.formats.loading import builtin_text
from statebench_core.ui.shell.display import plain
from tests.helpers import choose_model, page_text, widget

DEEP_LINKS = [
    ("home", {}, "follows most changes"),
    ("build", {}, "The answer and its distractors"),
    ("build", {"source": "Ai2's test set"}, "d &lt;- 73; c &lt;- 86; a &lt;- 64; b &lt;- 61; TMP &lt;- 29;"),
    ("build", {"variables": "2", "values": "2"}, "Five different options cannot exist"),
    ("build", {"length": "64000", "filler": "0.5"}, "characters not shown"),
    ("probe", {}, "A paid run always asks first"),
    ("probe", {"tier": "solvable"}, "Run these assignments"),
    ("probe", {"probe": "Sweep"}, "60 trials"),
    ("formats", {}, "problems flipped"),
    ("formats", {"study-tier": "aperiodic"}, "61 of 150"),
    ("formats", {"section": "Run it live"}, "40 trials"),
    ("curves", {}, "Click a cell"),
    ("program", {}, "copies between variables"),
    ("learn", {}, "four kinds of update"),
    ("learn", {"step": "2. Step through"}, "Watch the values travel"),
    ("learn", {"step": "3. The ladder"}, "of 134 lines"),
    ("learn", {"step": "4. The algebra"}, "**4 different effects"),
    ("learn", {"step": "5. Architecture"}, "never change places"),
    ("learn", {"step": "6. Try it"}, "Which tier is this program?"),
    ("data", {}, "Guessers that track no state"),
    ("data", {"data": "Open a dataset"}, "Open Ai2's files"),
    ("data", {"data": "Exchange results", "run": "Recorded: headline"}, "statebench run"),
]


@pytest.mark.parametrize(("name", "query", "expected"), DEEP_LINKS)
def test_every_page_opens_from_a_cold_deep_link(open_page, name, query, expected):
    app = open_page(name, **query)
    assert not app.error
    assert expected in page_text(app).replace('</span> <span class="whole">', " ")


def test_build_explains_a_format_that_has_too_few_values(open_page):
    app = open_page("build", format="cube-painting", values="500")
    assert "a format whose values are numbers" in page_text(app)


def test_build_fits_the_length_to_tokens(open_page):
    app = open_page("build")
    widget(app.button, "Set the length").click().run()
    assert 500 < widget(app.number_input, "Length").value < 1500


def test_probe_scores_several_models_side_by_side(open_page, settle, store):
    app = open_page("probe", length="128")
    choose_model(app, "baseline/exact").run()
    widget(app.multiselect, "Also ask, side by side").select("baseline/first-write").run()
    widget(app.button, "Ask").click().run()
    text = page_text(settle(app))
    assert text.index("✓ correct") < text.index("✗ wrong")
    assert "An algorithm, not a language model" in text
    assert len(list(store.trials())) == 2


def test_a_sweep_can_be_checked_first_and_is_found_again_by_a_new_tab(open_page, settle, store):
    app = open_page("probe", probe="Sweep")
    choose_model(app, "baseline/last-write").run()
    widget(app.button, "Check size and cost first").click().run()
    assert "New calls" in page_text(settle(app))
    assert not store.runs()
    assert "New calls" not in page_text(open_page("probe", **app.query_params))
    widget(app.button, "Start").click().run()
    settle(app)
    assert not open_page("probe", probe="Sweep").get("vega_lite_chart")
    assert open_page("probe", **app.query_params).get("vega_lite_chart")
    assert list(store.runs().values()) == [60]


def test_formats_opens_on_a_flip_and_the_button_gives_the_next(open_page):
    app = open_page("formats")
    for number in (1, 2):
        text = page_text(app)
        assert f"Below is flip {number}" in text
        assert (text.count("✓ correct"), text.count("✗ wrong")) == (1, 1)
        widget(app.button, "Another flip").click().run()


def test_an_edited_format_is_previewed_and_compared_live(open_page, settle, store):
    app = open_page("formats", section="Run it live")
    choose_model(app, "baseline/exact")
    widget(app.toggle, "Add a format of my own").set_value(True).run()
    text = builtin_text("spreadsheet").replace("Type {value}", "<b>Put</b> {value}")
    widget(app.text_area, "Format file").input(text.replace("{value}", "{valu}", 1)).run()
    assert "unknown placeholder" in page_text(app)
    widget(app.text_area, "Format file").input(text).run()
    assert "&lt;b&gt;Put&lt;/b&gt;" in page_text(app)
    widget(app.button, "Compare the formats").click().run()
    assert "There is no evidence of a gap" in page_text(settle(app))
    assert len({trial.format for trial in store.trials()}) == 3


def test_a_pasted_program_is_explained_and_sent(open_page, settle):
    app = open_page("program")
    widget(app.text_area, "Your program").input("x := 3\r\n\r\nx += y").run()
    assert "Line 3" in page_text(app)
    widget(app.text_area, "Your program").input("x := 3\r\nx += 5  # eight").run()
    assert "adds to a variable's own value" in page_text(app)
    choose_model(app, "baseline/exact").run()
    widget(app.button, "Ask").click().run()
    assert "ANSWER: x = 8" in page_text(settle(app))


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("![x](y) *b*", r"\!\[x\]\(y\) \*b\*"),
        ("see http://a.example/x now", "see `http://a.example/x`\u200b now"),
        ("run `make test`", "run `make test`\u200b"),
        ("<img> $1 :red[x]", r"\<img\> \$1 \:red\[x\]"),
    ],
)
def test_messages_stay_text_in_markdown(text, markdown):
    assert plain(text) == markdown


def test_an_arrow_in_a_statement_is_kept_from_being_typeset():
    assert plain("d <- e") == "d \u200b\\<\\- e"
