"""Where the app finds keys, and where it sends them."""

import pytest

from tests.helpers import choose_model, page_text, widget
from tests.models.stand_in import StandIn


@pytest.fixture
def server(monkeypatch):
    with StandIn() as stand_in:
        stand_in.redirect(monkeypatch)
        monkeypatch.delenv("OPENAI_API_KEY")
        yield stand_in


def test_a_key_from_streamlit_secrets_is_used_after_consent(open_page, settle, server):
    app = open_page("probe", model="openai/gpt-6-luna")
    app.secrets["OPENAI_API_KEY"] = "from-the-secrets-file"
    settle(widget(app.run().button, "Ask").click().run())
    assert not server.calls
    assert "✓ correct" in page_text(settle(widget(app.button, "Yes, spend it").click().run()))
    assert "from-the-secrets-file" in str(server.calls[0].headers)


def test_a_key_typed_for_a_provider_never_goes_to_a_typed_address(open_page, settle, server):
    app = open_page("probe", model="openai/gpt-6-luna")
    widget(app.text_input, "Key for openai/").input("typed-for-openai-only").run()
    widget(app.selectbox, "Provider").select("server").run()
    widget(app.text_input, "Address for server/").input(server.url).run()
    widget(app.button, "List them").click().run()
    choose_model(app, "server/tiny").run()
    assert "✓ correct" in page_text(settle(widget(app.button, "Ask").click().run()))
    assert "typed-for-openai-only" not in str([call.headers for call in server.calls])


@pytest.mark.parametrize("as_id", [False, True])
def test_a_link_cannot_say_where_a_key_goes(open_page, server, monkeypatch, store, as_id):
    monkeypatch.setenv("STATEBENCH_SERVER_KEY", "this-users-own-key")
    # A text of another kind, such as a pasted program, is no address either.
    app = open_page(
        "probe", model="server/tiny", base_url_server=store.texts.keep("program", server.url) if as_id else server.url
    )
    assert "was typed somewhere else" in page_text(app)
    assert "Ask" not in [button.label for button in app.button]
    assert not server.requests


def test_a_typed_address_outlives_a_reload_and_neither_a_key_nor_a_password_is_kept(open_page, server, store):
    app = open_page("probe", model="server/tiny")
    widget(app.text_input, "Address for server/").input(server.url.replace("://", "://me:secret@")).run()
    assert "Leave passwords" in page_text(app)
    assert not len(store.texts)
    widget(app.text_input, "Address for server/").input(server.url).run()
    widget(app.text_input, "Key for server/").input("typed-in-this-tab").run()
    again = open_page("probe", **app.query_params)
    assert widget(again.text_input, "Address for server/").value == server.url
    assert not widget(again.text_input, "Key for server/").value
    assert set(app.query_params) == {"model", "base_url_server", "probe"}
