"""Home, the demo's steps and the model list."""

import re
import subprocess
import sys
from html import unescape

import pytest

from statebench_core.locations import app_folder
from statebench_core.ui.formats.demo import demo_finding, demo_steps
from statebench_core.views.slides.deck import slides_of
from tests.helpers import page_text, widget

LIGHT_INSTALL = """
import sys
from streamlit.testing.v1 import AppTest

sys.modules["torch"] = sys.modules["transformers"] = None
app = AppTest.from_file(sys.argv[1], default_timeout=120).run()
print(bool(app.exception or app.error), "altair" in sys.modules)
app.switch_page("pages/formats.py")
for step in sys.argv[2:]:
    app.query_params["slide"] = step
    app.run()
    print(step, bool(app.exception or app.error))
"""


@pytest.mark.slow
def test_home_needs_no_altair_and_the_demo_no_torch():
    command = [sys.executable, "-c", LIGHT_INSTALL, str(app_folder() / "app.py"), *demo_steps()]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.stdout.splitlines() == ["False False", *(f"{step} False" for step in demo_steps())], finished.stderr


def test_home_shows_the_demos_example_with_no_term_that_needs_explaining(open_page):
    app = open_page("home")
    hidden = {element.value for element in app.expander[0].markdown}
    in_sight = [element.value for element in app.markdown if element.value not in hidden]
    slide = slides_of(demo_finding())[0]
    assert slide.description in unescape(page_text(app)) and "right in one wording" in slide.description
    assert not re.search(
        "McNemar|likelihood|sealed|scratch|family|aperiodic|tier",
        " ".join([*in_sight, slide.svg]).replace("font-family", ""),
    )


def test_a_provider_lists_its_models_with_prices_windows_and_readiness(open_page, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    app = open_page("probe")
    assert {"OpenAI · needs a key", "Algorithms · ready"} <= set(widget(app.selectbox, "Provider").options)
    widget(app.selectbox, "Provider").select("openai").run()
    assert re.fullmatch(r"gpt-6-sol · \$2 in, \$\d+ out .* window of 1,050,000", app.selectbox("model").options[0])
    widget(app.text_input, "Key for openai/").input("typed-for-this-test").run()
    assert "OpenAI · ready" in widget(app.selectbox, "Provider").options
    assert app.session_state["address"].choices["model"] == ["openai/gpt-6-sol"]


def test_an_address_with_any_model_sets_the_provider_and_one_without_asks_for_an_id(open_page):
    app = open_page("probe", model="anthropic/not-in-any-list")
    assert (app.selectbox("provider").value, app.selectbox("model").value) == ("anthropic", "anthropic/not-in-any-list")
    app.selectbox("provider").select("ollama").run()
    assert "Type the model's id" in page_text(app)
    assert not app.error


def test_a_models_label_stays_as_it_was_while_another_tab_downloads_it(open_page, monkeypatch):
    app = open_page("probe", model="hf/HuggingFaceTB/SmolLM2-360M-Instruct")
    before = app.selectbox("model").options
    monkeypatch.setattr("statebench_core.ui.controls.model_list.model_facts", lambda name: ["just downloaded"])
    assert app.run().selectbox("model").options == before
