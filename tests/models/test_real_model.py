"""SmolLM2 itself, in this process and behind a real server. It is downloaded on first use."""

import os
import sys
from itertools import islice
from pathlib import Path

import pytest

from statebench_core.formats.asking.modes import GENERATE
from statebench_core.models.base import Channel, ModelOptions
from statebench_core.running.lookup import DEFAULT_MODEL, find_model
from statebench_core.store.recorded import bundled_runs
from tests.models.asking import ask, problems, run
from tests.models.serving import serving

pytestmark = pytest.mark.slow
pytest.importorskip("torch")
pytest.importorskip("transformers")


def test_recorded_trials_replay_with_the_same_picks(store, monkeypatch):
    monkeypatch.setattr("statebench_core.models.hf.model.best_device", lambda: "cpu")
    [headline] = (run for run in bundled_runs().runs() if run.name == "headline")
    recorded = list(islice(bundled_runs().trials(headline.run_id), 3))
    job = run(find_model(DEFAULT_MODEL), [trial.prompt() for trial in recorded], store)
    assert (job.failure, job.plan.new) == ("", 3)
    for then, now in zip(recorded, store.trials(), strict=True):
        assert (now.model, now.score.picked, now.tokens) == (then.model, then.score.picked, then.tokens)
        for before, after in zip(then.call.reply.option_scores, now.call.reply.option_scores, strict=True):
            assert after == pytest.approx(before, abs=1e-2)


@pytest.fixture
def real_server():
    pytest.importorskip("fastapi")
    # Loading it here fetches the files, so that the server needs no network.
    model = find_model(DEFAULT_MODEL)
    model.connect(GENERATE, Channel())
    model.load(Channel())
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", DEFAULT_MODEL.removeprefix("hf/")]
    with serving([*command, "--device", "cpu", "--dtype", "float32"], Path("serve.log"), offline) as address:
        yield address


def test_a_real_server_streams_a_reply_and_is_refused_for_likelihood(real_server):
    def served():
        name = DEFAULT_MODEL.replace("hf/", "server/")
        return find_model(name, ModelOptions(base_url=real_server, max_output_tokens=4))

    prompts = problems(variables=3, lengths=3)
    trial = ask(served(), prompts)
    assert trial.outcome == "cut-off", trial.reason
    assert trial.reply.strip()
    assert (trial.tokens_exact, trial.call.reply.output_tokens) == (True, 4)
    assert "log-probabilities" in run(served(), prompts, mode="likelihood").failure


def test_examples_and_turns_run_on_a_real_model():
    prompts = problems(tiers="r-trivial", formats="python", variables=2, lengths=6)
    plain, shown = (ask(find_model(DEFAULT_MODEL), prompts, shots=shots) for shots in (0, 2))
    assert (shown.score.picked is not None, shown.tokens > 3 * plain.tokens) == (True, True)

    model = find_model(DEFAULT_MODEL, ModelOptions(max_output_tokens=24))
    trial = ask(model, prompts, mode="generate", shots=2, turns=2)
    [first] = trial.earlier_turns
    assert first.reply.text.startswith("ANSWER: a = ")
    assert trial.messages()[-2][:2] == ("assistant", first.reply.text)
    assert trial.tokens > first.reply.input_tokens + first.reply.output_tokens
