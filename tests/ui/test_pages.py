import pytest

from statebench_core.ui.shell.display import plain
from tests.helpers import choose_model, page_text, widget

DEEP_LINKS = [
    ("home", {}, "right in one wording"),
    ("build", {}, "The right answer"),
    (
        "build",
        {"source": "Ai2's test set", "detail": "Whole prompt and metrics"},
        "d &lt;- 73; c &lt;- 86; a &lt;- 64;",
    ),
    ("build", {"variables": "2", "values": "2", "detail": "Distractors"}, "no five answers"),
    ("build", {"length": "64000", "filler": "0.5"}, "characters not shown"),
    ("probe", {}, "A paid run always asks first"),
    ("probe", {"probe": "Sweep"}, "60 trials"),
    ("formats", {}, "right in one wording"),
    ("formats", {"section": "Your own"}, "A recount found"),
    ("curves", {}, "Click a point"),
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
