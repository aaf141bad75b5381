"""Replies that are written together are those that would be written alone."""

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.models.hf import batching, weights
from statebench_core.store.store import Store
from tests.models.asking import problems, run, start, until
from tests.models.hf.tiny import EVERY_TURN, save_network, save_tokenizer

UNEQUAL = problems(2, formats="python", variables=2, lengths=[3, 9, 20])


@pytest.fixture
def model(tmp_path):
    save_network(tmp_path / "chat")
    save_tokenizer(tmp_path / "chat", chat_template=EVERY_TURN)
    return f"hf/{tmp_path / 'chat'}"


@pytest.fixture
def passes(monkeypatch):
    """How many tokens each piece of each pass has."""
    sizes, forward = [], batching.forward

    def counted(network, pieces):
        sizes.append([len(piece.tokens) for piece in pieces])
        return forward(network, pieces)

    monkeypatch.setattr(batching, "forward", counted)
    return sizes


def replies(model, prompts=UNEQUAL, **settings):
    job = run(model, prompts, **{"mode": "generate", "max_output_tokens": 24} | settings)
    assert not job.failure and all(trial.call for trial in job.trials())
    return {trial.trial_id: [call.reply.text for call in (*trial.journal, trial.call)] for trial in job.trials()}


def unbatched(model, monkeypatch, **settings):
    with monkeypatch.context() as patch:
        patch.setattr(weights, "_resident", {})
        patch.setattr(batching.Batcher, "of", lambda network: None)
        return replies(model, **settings)


@pytest.mark.parametrize("settings", [{}, {"shots": 1}, {"temperature": 1.0}, {"turns": 2}])
def test_a_batch_writes_what_single_replies_do(model, settings, monkeypatch, passes):
    together = replies(model, **settings)
    assert max(map(len, passes)) > 3
    assert together == unbatched(model, monkeypatch, **settings) and len({str(each) for each in together.values()}) > 1


def test_an_example_is_read_once_and_a_conversation_is_not_read_again(model, passes):
    def share_read(prompts, **settings):
        passes.clear()
        job = run(model, prompts, mode="generate", max_output_tokens=4, **settings)
        return sum(map(sum, passes)) / sum(trial.call.reply.input_tokens for trial in job.trials())

    assert share_read(UNEQUAL, shots=1) < 0.7
    assert share_read(problems(1, formats="python", variables=2, lengths=12), turns=4) < 0.55


def test_the_batch_halves_when_memory_runs_out(model, monkeypatch):
    expected, forward, refused = unbatched(model, monkeypatch), batching.forward, []

    def cramped(network, pieces):
        if len(pieces) > 2:
            refused.append(len(pieces))
            raise MemoryError
        return forward(network, pieces)

    monkeypatch.setattr(batching, "forward", cramped)
    assert replies(model) == expected and refused


def test_a_single_reply_streams_and_stops(model):
    job = start(model, problems(1, variables=2, lengths=3), mode="generate", max_output_tokens=600)
    until(lambda: job.tally.channel.text, every=0.001)
    job.stop()
    assert job.wait(60).status == "stopped" and not job.done


def test_another_precision_is_another_condition_and_the_default_is_float32(model):
    store = Store(":memory:")
    jobs = [
        run(model, problems(1, variables=2, lengths=3), store, precision=each) for each in (None, "float32", "bfloat16")
    ]
    assert [job.ledger.own.calls for job in jobs] == [1, 0, 1]


def test_effort_sets_a_templates_thinking_switch(model, tmp_path):
    with pytest.raises(WorkbenchError, match="no such switch"):
        replies(model, effort="low")
    assert replies(model, effort="none") == replies(model)
    save_network(tmp_path / "thinker")
    switch = "{% if enable_thinking is defined and not enable_thinking %}(no thought){% endif %}"
    save_tokenizer(tmp_path / "thinker", chat_template=EVERY_TURN + switch)
    jobs = (
        run(f"hf/{tmp_path / 'thinker'}", mode="generate", max_output_tokens=2, effort=each) for each in ("none", "low")
    )
    off, on = (job.tally.latest.tokens for job in jobs)
    assert off == on + len("(no thought)")
