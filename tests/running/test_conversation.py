"""Turns: each a call of its own, priced, within the budget, resumable and kept."""

import json
from pathlib import Path

import pytest

from statebench_core.analysis.drift import drift_sentence, scored_turns
from statebench_core.analysis.results import read_frame
from statebench_core.errors import WorkbenchError
from statebench_core.problems.tiers import TIERS
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import import_trials
from statebench_core.store.store import Store
from statebench_core.views.html.trial import answer_card, trial_view
from tests.models.asking import ask, make_plan, problems, remote, run
from tests.models.stand_in import Script, right_answer

LONG = problems(lengths=32)
BAD_KEY = Script(fault="bad-key")


def exported(store, name):
    export_trials(Path(name), ((run, trial) for run in store.runs() for trial in store.trials(run.run_id)))
    return Path(name)


def test_each_turn_is_planned_and_priced_and_the_trial_holds_their_sum(server, store):
    server.queue(*(Script(input_tokens=tokens, output_tokens=50, reasoning_tokens=10) for tokens in (100, 200, 300)))
    job = run(remote(server, "openai"), LONG, store, turns=3, price=(1, 10))
    [trial] = store.trials()
    reply = trial.call.reply
    assert (job.plan.new, job.total, trial.tokens) == (3, 1, 300)
    assert (reply.input_tokens, reply.output_tokens, reply.reasoning_tokens) == (600, 150, 30)
    assert job.account.dollars == pytest.approx(trial.call.cost) == pytest.approx((600 + 1500) / 1e6)
    again = make_plan(remote(server, "openai"), LONG, store, turns=3)
    assert (again.new, again.cached) == (0, 3)


def test_the_planned_ceiling_covers_replies_at_the_cap_that_are_read_again(server, store):
    server.queue(*(Script(input_tokens=200 + 5000 * turn, output_tokens=4999) for turn in range(4)))
    job = run(remote(server, "openai", max_output_tokens=5000), LONG, store, turns=4, price=(1, 1))
    assert 0.05 < job.account.dollars <= job.plan.most_cost


def test_the_budget_stops_a_conversation_and_another_run_goes_on_from_there(server, store):
    server.default = Script(output_tokens=900)
    model, settings = remote(server, "anthropic", max_output_tokens=1000), {"turns": 4, "price": (0, 100)}
    job = run(model, LONG, store, budget=0.2, **settings)
    assert (job.status, len(server.calls), job.account.dollars) == ("out of budget", 2, pytest.approx(0.18))
    assert "2 of its 4 turns" in next(store.trials()).reason
    job = run(model, LONG, store, **settings)
    assert (job.plan.new, job.plan.cached, len(server.calls)) == (2, 2, 4)
    [trial] = store.trials()
    assert (trial.outcome, trial.call.cost, trial.turns_so_far) == ("correct", pytest.approx(0.36), ())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_turns_outlast_the_deletion_of_another_run_and_travel_in_exports(server, store, kind):
    settings = {"turns": 3, "system": '=Be "exact",\nplease. ', "shots": 1}
    server.queue(*[Script()] * 5, BAD_KEY)
    run(remote(server, "openai"), problems(2, lengths=32), store, concurrency=1, **settings)
    store.delete_run(run("baseline/exact", store=store).run.run_id)
    other = Store(":memory:")
    import_trials(exported(store, f"all.{kind}"), other)
    assert list(other.trials()) == list(store.trials())
    assert [len(trial.earlier_turns) for trial in other.trials()] == [2, 2]
    job = run(remote(server, "openai"), problems(2, lengths=32), other, **settings)
    assert (job.outcomes, len(server.calls), server.calls[-1].body) == ({"correct": 2}, 7, server.calls[-2].body)


def test_an_older_export_does_not_take_a_conversation_back(server, store):
    server.queue(Script(), BAD_KEY, Script(), BAD_KEY)
    run(remote(server, "openai"), LONG, store, turns=3)
    early = exported(store, "early.jsonl")
    run(remote(server, "openai"), LONG, store, turns=3)
    import_trials(early, store)
    assert make_plan(remote(server, "openai"), LONG, store, turns=3).new == 1


@pytest.mark.parametrize("turns", ["[5]", "{", '[{"finish": "complete", "reply": 5}]', "double"])
def test_an_export_with_spoilt_turns_is_refused(store, turns):
    run("baseline/exact", LONG, store, turns=3)
    row = json.loads(exported(store, "all.jsonl").read_text())
    row["earlier_turns"] = json.loads(row["earlier_turns"]) * 2 if turns == "double" else turns
    Path("all.jsonl").write_text(json.dumps(row))
    with pytest.raises(WorkbenchError, match="edited"):
        import_trials(Path("all.jsonl"), Store(":memory:"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("second", "outcome", "calls"),
    [
        (Script("ANSWER: a = 1000"), "correct", 3),
        (Script("So a is", ending="cap"), "correct", 3),
        (Script("", reasoning="Hm", ending="cap"), "cut-off", 2),
        (Script("No.", ending="refusal"), "refused", 2),
        (Script(fault="overflow"), "too-long", 2),
    ],
)
def test_the_last_reply_is_the_score_and_a_turn_with_no_reply_is_the_last(server, second, outcome, calls):
    server.queue(Script(), second)
    trial = ask(remote(server, "anthropic"), LONG, turns=3)
    assert (trial.outcome, len(server.calls)) == (outcome, calls)
    assert [message[:2] for message in trial.messages()] == server.calls[-1].messages
    assert "User, turn 2" in trial_view(trial)


def test_a_conversation_that_outgrows_the_window_is_not_sent_on(server):
    server.window, server.default = 1024, Script("word " * 400)
    trial = ask(remote(server, "server"), problems(lengths=12), turns=3)
    assert (trial.outcome, len(server.calls)) == ("too-long", 1)


def test_the_viewer_shows_where_the_values_drifted(server):
    server.queue(Script(), Script(lambda prompt: "<b>" + right_answer(prompt).replace("a = ", "a = 100")))
    trial = ask(remote(server, "openai"), LONG, turns=3, system="<i>Be exact.")
    first, second, last = turns = scored_turns(trial)
    assert [turn.score.outcome for turn in turns] == ["correct", "wrong", "correct"]
    stretch = f"statements {first.turn.statements + 1} to {second.turn.statements}"
    assert drift_sentence(turns) == f"It first went wrong in turn 2, within {stretch}, and was right again in turn 3."
    view = trial_view(trial)
    assert (stretch in view, "&lt;i&gt;Be exact." in view, "&lt;b&gt;ANSWER" in view) == (True, True, True)
    assert last.turn.statements == 38
    assert ("User, turn 3" in answer_card(trial, with_messages=True), "User," in answer_card(trial)) == (True, False)


@pytest.mark.parametrize("mode", ["generate", "choice"])
def test_baselines_follow_conversations_and_examples(mode):
    for name, outcome in {"exact": "correct", "first-write": "wrong"}.items():
        trial = ask(f"baseline/{name}", problems(lengths=64), mode=mode, turns=4, shots=2, stepwise=True)
        assert [turn.score.outcome for turn in scored_turns(trial)][:3] == [outcome] * 3
        assert name != "exact" or trial.outcome == "correct"


@pytest.mark.slow
@pytest.mark.parametrize(
    "family",
    [
        {"sealed": True},
        {"strict": True, "filler": 0.5},
        {"newcomers": 30},
        {"newcomers": 6, "upfront": True},
        {"newcomers": 3, "sealed": True},
    ],
)
def test_every_family_takes_worked_examples_and_the_most_turns_that_its_length_promises(family):
    grid = problems(3, tiers=list(TIERS), formats=["python", "cube-painting"], lengths=18, **family)
    job = run("baseline/exact", grid, turns=7, shots=1, stepwise=True)
    outcomes = [turn.score.outcome for trial in job.store.trials() for turn in scored_turns(trial)]
    assert outcomes == ["correct"] * 7 * len(grid)


@pytest.mark.slow
def test_protocols_are_never_pooled_and_the_command_repeats_them(store, cli):
    for flags in ([], ["--turns", 2], ["--shots", 1, "--stepwise"], ["--system", "Be exact."]):
        assert cli("run", "baseline/exact", "--lengths", 8, "--problems", 1, "--tiers", "general", *flags).code == 0
    labels = ["", " · turns 2", " · stepwise · shots 1", " · system 'Be exact.'"]
    assert list(read_frame(store)["setup"]) == [f"exact (algorithm){label}" for label in labels]
    assert "--stepwise --shots 1" in make_plan("baseline/exact", LONG, store, shots=1, stepwise=True).command
