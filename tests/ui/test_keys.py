"""Where the app finds keys, and where it sends them."""

import pytest

from statebench_core.ui.build.problem import OPENING
from tests.helpers import choose_model, page_text, widget
from tests.models.stand_in import StandIn


@pytest.fixture
def server(monkeypatch):
    with StandIn() as stand_in:
        stand_in.redirect(monkeypatch)
        monkeypatch.delenv("OPENAI_API_KEY")
        yield stand_in


def test_a_key_from_streamlit_secrets_is_used_after_consent(open_page, settle, server):
    app = open_page("build", model="openai/gpt-6-luna")
    app.secrets["OPENAI_API_KEY"] = "from-the-secrets-file"
    settle(widget(app.run().button, "Ask").click().run())
    assert not server.calls
    assert "yours" in page_text(settle(widget(app.button, "Yes, spend up to that").click().run()))
    assert "from-the-secrets-file" in str(server.calls[0].headers)


def test_a_key_typed_for_a_provider_never_goes_to_a_typed_address(open_page, settle, server):
    app = open_page("build", model="openai/gpt-6-luna")
    widget(app.text_input, "Key for openai/").input("typed-for-openai-only").run()
    widget(app.selectbox, "Provider").select("server").run()
    widget(app.text_input, "Address for server/").input(server.url).run()
    widget(app.button, "List them").click().run()
    choose_model(app, "server/tiny").run()
    assert "yours" in page_text(settle(widget(app.button, "Ask").click().run()))
    assert "typed-for-openai-only" not in str([call.headers for call in server.calls])


@pytest.mark.parametrize("as_id", [False, True])
def test_a_link_cannot_say_where_a_key_goes(open_page, server, monkeypatch, store, as_id):
    monkeypatch.setenv("STATEBENCH_SERVER_KEY", "this-users-own-key")
    # A text of another kind, such as a pasted program, is no address either.
    app = open_page(
        "build", model="server/tiny", base_url_server=store.texts.keep("program", server.url) if as_id else server.url
    )
    assert "was typed somewhere else" in page_text(app)
    assert "Ask" not in [button.label for button in app.button]
    assert not server.requests


def test_a_typed_address_outlives_a_reload_and_neither_a_key_nor_a_password_is_kept(open_page, server, store):
    app = open_page("build", model="server/tiny")
    widget(app.text_input, "Address for server/").input(server.url.replace("://", "://me:secret@")).run()
    assert "Leave passwords" in page_text(app)
    assert not len(store.texts)
    widget(app.text_input, "Address for server/").input(server.url).run()
    widget(app.text_input, "Key for server/").input("typed-in-this-tab").run()
    again = open_page("build", **app.query_params)
    assert widget(again.text_input, "Address for server/").value == server.url
    assert not widget(again.text_input, "Key for server/").value
    assert set(app.query_params) - set(OPENING) == {"model", "base_url_server"}


def test_a_second_server_gets_its_own_key_and_never_the_firsts(open_page, settle, server):
    with StandIn() as second:
        app = open_page(
            "probe", model="server/tiny", other_models="server/tiny", checkup_max_length="16", checkup_tiers="general"
        )
        for label, text in (
            ("Address for server/", server.url),
            ("Key for server/", "key-of-the-first"),
            ("Second address", second.url),
        ):
            widget(app.text_input, label).input(text).run()
        widget(app.text_input, "Second key").input("key-of-the-second").run()
        settle(widget(app.button, "Run the check-up").click().run())
        for own, key in ((server, "key-of-the-first"), (second, "key-of-the-second")):
            assert own.calls and all(key in str(call.headers) for call in own.calls)
