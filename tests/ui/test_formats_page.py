"""From one's own wording to slides."""

from html import unescape

from statebench_core.formats.loading import builtin_text
from statebench_core.ui.shell import workspace
from tests.helpers import page_text, widget
from tests.planted import troubled

EDITOR = {"section": "Your own", "domain": "Formats that exist", "editing": "true", "model": "baseline/exact"}
SHORT = {"wordings_max_length": "2"}


def test_an_empty_form_becomes_slides_that_come_back_after_a_restart(open_page, settle, store, monkeypatch):
    troubled(monkeypatch, lambda name, request, rng: "refused" if "inherits" in request.text else "correct")
    app = open_page("formats", section="Your own", domain="An empty form", model="baseline/exact", **SHORT)
    assert "Fill in the four boxes" in page_text(app)
    form = {"Things": "ticket A, ticket B, ticket C", "Their values": "Ana, Ben, Chen, Dara, Eli, Femi"}
    form |= {"First wording": "Assign {thing} to {value}.", "Second wording": "{value} inherits it."}
    for label, text in form.items():
        widget(app.text_input, label).input(text).run()
    assert "“Second wording” needs the blanks" in page_text(app)

    widget(app.text_input, "Second wording").input("{value} inherits {thing}.").run()
    assert " inherits ticket A." in page_text(app)
    settle(widget(app.button, "Make the slides").click().run())
    assert "The counts" in widget(app.get("button_group"), "Slide").options

    widget(app.button, "Offer them on every page").click().run()
    assert [text.name for text in store.texts.named("format")] == ["my wording 1", "my wording 2"]
    workspace._shared.clear()
    assert "24 of 24 replies were refusals" in unescape(page_text(open_page("formats", **app.query_params)))


def test_a_sentence_for_copies_adds_that_tier(open_page):
    app = open_page("formats", section="Your own", domain="Support tickets")
    assert "Copied" not in app.selectbox("wordings_tier").options
    widget(app.text_input, "A copy").input("Give {thing} to whoever has {other}.").run()
    assert "to whoever has" in page_text(app.selectbox("wordings_tier").select("general").run())


def test_an_edited_format_is_compared_and_its_result_stays_when_it_is_saved(open_page, settle, store):
    app = open_page("formats", **EDITOR, **SHORT)
    text = builtin_text("spreadsheet").replace("Type {value}", "<b>Put</b> {value}").replace('"spreadsheet"', '"mine"')
    widget(app.text_area, "Format file").input(text.replace("{value}", "{valu}", 1)).run()
    assert "unknown placeholder" in page_text(app) and "Make the slides" not in [button.label for button in app.button]
    widget(app.text_area, "Format file").input(text).run()
    assert "&lt;b&gt;Put&lt;/b&gt;" in page_text(app)
    assert "always right" in page_text(settle(widget(app.button, "Make the slides").click().run()))
    assert len({trial.format for trial in store.trials()}) == 3

    widget(app.text_input, "Name").input("another name")
    assert "always right" in page_text(widget(app.button, "Save under this name").click().run())
    assert [text.name for text in store.texts.named("format")] == ["another name"]


def test_a_saved_format_can_be_deleted(open_page, store):
    key = store.texts.keep("format", builtin_text("python").replace('"python"', '"mine"'), "mine")
    app = open_page("formats", **EDITOR, editor_start=key, wordings_formats=["python", key])
    widget(app.button, "Delete this saved format").click().run()
    assert (store.texts.named("format"), list(app.error), list(app.exception)) == ([], [], [])
