"""Where the app finds keys, and where it sends them."""

import pytest

from tests.helpers import page_text, widget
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
    widget(app.selectbox, "Model").select("server/tiny").run()
    assert "✓ correct" in page_text(settle(widget(app.button, "Ask").click().run()))
    assert "typed-for-openai-only" not in str([call.headers for call in server.calls])
