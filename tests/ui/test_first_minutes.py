"""Home, the demo's steps, the model list and Build's first problem."""

import re
import subprocess
import sys

import pytest

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.results import labelled
from statebench_core.locations import app_folder
from statebench_core.store.recorded import bundled_runs
from statebench_core.teaching.recorded import DEMO_RUN, HEADLINE_RUN, map_of, recorded_comparison, recorded_run
from statebench_core.ui.formats.demo import STEPS
from statebench_core.views.html.beliefs import recorded_beliefs
from statebench_core.views.plain_words import tracking_sentence
from tests.helpers import page_text, widget

LIGHT_INSTALL = """
import sys
from streamlit.testing.v1 import AppTest

sys.modules["torch"] = sys.modules["transformers"] = None
app = AppTest.from_file(sys.argv[1], default_timeout=120).run()
print(bool(app.exception or app.error), "altair" in sys.modules)
app.switch_page("pages/formats.py")
for step in sys.argv[2:]:
    app.query_params["section"] = step
    app.run()
    print(step, bool(app.exception or app.error or any(button.label == "Map its beliefs" for button in app.button)))
"""


@pytest.mark.slow
def test_home_needs_no_altair_and_the_demo_no_torch():
    command = [sys.executable, "-c", LIGHT_INSTALL, str(app_folder() / "app.py"), *STEPS]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.stdout.splitlines() == ["False False", *(f"{step} False" for step in STEPS)], finished.stderr


def opening_flip():
    flip = recorded_comparison(DEMO_RUN).flips(["python", "spreadsheet"])[0]
    return {name: bundled_runs().trial(trial_id) for name, trial_id in flip.items()}


def test_home_keeps_its_jargon_behind_the_gloss(open_page):
    app = open_page("home")
    [gloss] = app.expander
    hidden = {element.value for element in gloss.markdown}
    in_sight = " ".join(element.value for element in app.markdown if element.value not in hidden)
    assert "follows most changes" in in_sight
    assert not re.search("McNemar|likelihood", in_sight)
    assert all(word in " ".join(hidden) for word in ("Exact McNemar", "aperiodic", "Likelihood"))


def test_the_picture_marks_exactly_the_wrong_beliefs():
    trials = opening_flip()
    assert {name: trial.outcome for name, trial in trials.items()} == {"python": "correct", "spreadsheet": "wrong"}
    tables = [map_of(trial).table for trial in trials.values()]
    html = recorded_beliefs(trials)
    assert html.count("It is really") == sum(map(len, tables))
    assert len(re.findall('lost[^>]*title="', html)) == sum((each["top"] != each["truth"]).sum() for each in tables)


def test_a_map_is_never_shown_for_another_models_trial():
    from statebench_core.store.recorded import bundled_runs

    other = bundled_runs().trial(recorded_run("formats-gpt2")["trial_id"].iloc[0])
    assert recorded_beliefs(opening_flip() | {"other": other}) is None


def test_the_plain_verdict_follows_the_scores():
    assert "does better only as python" in tracking_sentence(recorded_comparison(HEADLINE_RUN))
    for outcome, verdict in (("wrong", "does no better"), ("correct", "does better in each")):
        assert verdict in tracking_sentence(
            FormatComparison(labelled(recorded_run(HEADLINE_RUN).assign(outcome=outcome)))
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


def test_build_opens_on_swaps_and_an_address_keeps_its_problem(open_page):
    app = open_page("build")
    assert page_text(app).count('<span class="whole">TMP &lt;- ') >= 5
    assert app.number_input("index").set_value(0).run().number_input("index").value == 0
    assert open_page("build", tier="solvable").number_input("index").value == 0
