import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from statebench_core.lab.checkpoints import Progress, user_folder
from statebench_core.lab.curriculum import standard_tests
from statebench_core.lab.recipe import Recipe
from statebench_core.ui.lab import training as lab_training
from tests.helpers import page_text
from tests.models.asking import until

WITHOUT_TORCH = """
import sys
from streamlit.testing.v1 import AppTest

sys.modules["torch"] = sys.modules["safetensors"] = None
app = AppTest.from_file(sys.argv[1], default_timeout=120).switch_page("pages/lab.py")
for section in ("Results", "By length", "At a swap", "Eigenvalues", "Set-up", "Train one now"):
    (app.segmented_control(key="lab").set_value(section) if section != "Results" else app).run()
    assert not app.exception and not app.error, section
    print(len(app.get("vega_lite_chart")))
print(app.info[0].value)
"""


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


def finish(app):
    until(lambda: not any(started.active for started in app.session_state["workspace"].started))
    app.run()
    assert not app.exception


def test_without_torch_the_results_show_and_training_says_how_to_add_it():
    command = [sys.executable, "-c", WITHOUT_TORCH, str(Path(__file__).parents[2] / "app.py")]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    assert finished.stdout.split()[:6] == ["2", "1", "0", "2", "0", "0"], finished.stderr
    assert "pip install" in finished.stdout


def test_training_shows_its_progress_and_adds_its_curve(open_page, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(lab_training, "standard_tests", lambda recipe: standard_tests(recipe, problems=1))
    app = open_page("lab", lab="Train one now")
    app.number_input(key="lab-steps").set_value(2)
    press(app, "Train")
    finish(app)
    assert "Saved and tested `lab/my-gdn-signed-general`" in app.success[0].value
    *progress, curves = app.get("vega_lite_chart")
    assert len(progress) == 2
    assert "my-gdn-signed-general" in curves.proto.spec


def test_the_page_says_how_many_steps_a_training_takes_in_all(open_page):
    pytest.importorskip("torch")
    app = open_page("lab", **{"lab": "Train one now", "lab-steps": "60"})
    assert "60 steps, and is then polished with 30 smaller ones: 90 in all" in page_text(app)


def test_one_bar_covers_the_training_and_both_tests(store):
    training = lab_training._Training(Recipe.of("gdn-signed", "general", steps=60), store)
    standings = [training.standing()]
    training.progress.append(Progress(90, 1.0, 0.0))
    standings.append(training.standing())
    for problems in standard_tests(training.recipe):
        test = SimpleNamespace(done=0)
        training.tests.append(test)
        standings.append(training.standing())
        test.done = len(problems)
        standings.append(training.standing())
    shares = [standing.done / standing.total for standing in standings]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1], shares.count(1)) == (0, 1, 1)
    assert [standing.text[:11] for standing in standings[::2]] == ["Part 1 of 3", "Part 2 of 3", "Part 3 of 3"]


def test_training_can_be_stopped(open_page):
    pytest.importorskip("torch")
    app = open_page("lab", lab="Train one now")
    press(app, "Train")
    press(app, "Stop")
    finish(app)
    assert "No model was saved" in app.info[0].value
    assert not list(user_folder().iterdir())


def test_a_demo_offers_no_training(open_page, monkeypatch):
    monkeypatch.setenv("STATEBENCH_DEMO", "1")
    app = open_page("lab", lab="Train one now")
    assert not app.button
    assert "switched off" in app.info[0].value


@pytest.mark.parametrize(
    ("controls", "variables"),
    [
        ({"probe": "Belief map", "variables": "3"}, "variables"),
        ({"probe": "Sweep", "sweep_variables": "3"}, "sweep_variables"),
    ],
)
def test_one_button_fits_the_problem_to_a_lab_model(open_page, controls, variables):
    app = open_page("probe", model="lab/gdn-signed-general", **controls)
    assert "Trained on the general tier alone, to length 64. It knows only 5 variables and 8 values." in page_text(app)
    press(app, "Ask problems like those it was trained on")
    assert (app.session_state[variables], app.session_state["values"]) in ((5, 8), (["5"], 8))
    assert not any(button.label.startswith("Ask problems") for button in app.button)
