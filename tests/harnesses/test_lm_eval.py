"""lm-evaluation-harness itself runs our task files, and its logs come back."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.running.lookup import DEFAULT_MODEL
from tests.harnesses.serving import whole
from tests.models.stand_in import answer_as

pytestmark = [pytest.mark.harness, pytest.mark.slow]

SMOL = f"--model hf --device cpu --model_args pretrained={DEFAULT_MODEL.removeprefix('hf/')},dtype=float32"
KEY = ["tier", "format", "length", "problem_id"]


def harness(arguments):
    # The dataset has moved since it was built, as it would on its way to a cluster.
    shutil.move("built", "moved")
    command = f"run --include_path moved --log_samples --output_path out {arguments}"
    subprocess.run([sys.executable, "-m", "lm_eval", *command.split()], check=True)
    [results] = Path("out").glob("*/results_*.json")
    return results


def by_problem(frame, store=None):
    return {key: sb.trial(trial_id, store=store) for key, trial_id in frame.set_index(KEY)["trial_id"].items()}


def test_a_round_trip_gives_the_picks_of_our_own_run(cli):
    flags = "--tiers r-trivial,general --formats integer-code,cube-painting --variables 3 --values 12 --lengths 6"
    assert cli("dataset", "build", "built", *flags.split(), "--problems", 2, "--lm-eval", "--workers", 1).code == 0
    results = harness(f"{SMOL} --tasks statebench_likelihood")
    said = cli("import", "out").out
    theirs = by_problem(sb.results())

    dataset = sb.load_dataset("moved")
    assert sb.plan(DEFAULT_MODEL, dataset).cached == 0
    ours = by_problem(sb.run(DEFAULT_MODEL, dataset))
    assert len(ours) == len(theirs) == 8
    for key, own in ours.items():
        assert (theirs[key].model, theirs[key].score.picked) == (own.model, own.score.picked)
        for back, here in zip(theirs[key].call.reply.option_scores, own.call.reply.option_scores, strict=True):
            assert back == pytest.approx(here, abs=1e-3)
    assert sb.results().groupby("setup")["origin"].unique().map(list).sort_values().tolist() == [
        ["imported"],
        ["yours"],
    ]

    per_character = sum(2 * task["acc_norm,none"] for task in json.loads(results.read_text())["results"].values())
    assert f"{sum(own.outcome == 'correct' for own in ours.values())} per token" in said
    assert f"acc_norm (per character) {per_character:.0f}," in said


def test_a_local_model_writes_and_a_prompt_that_was_cut_is_not_scored():
    grid = sb.Grid(tiers="general", variables=2, lengths=[3, 64], problems=1)
    sb.build_dataset("built", grid, lm_eval=True, workers=1)
    sb.import_results(
        harness(
            f"{SMOL},max_length=256 --tasks statebench_generate --apply_chat_template "
            "--gen_kwargs max_gen_toks=4 temperature=1"
        )
    )
    assert sb.results().set_index("length")["outcome"].to_dict() == {3: "cut-off", 64: "too-long"}
    # The task says do_sample: false, so the harness was greedy whatever the temperature.
    assert sb.results()["temperature"].isna().all()


def test_a_served_model_writes_answers_to_parquet_shards(server):
    server.default = whole(text=answer_as("last-write"))
    grid = sb.Grid(tiers=["aperiodic", "general"], variables=[3, 5], lengths=8, problems=1)
    for shard in ("1/2", "2/2"):
        sb.build_dataset("built", grid, lm_eval=True, parquet=True, shard=shard, train=1, workers=1)
    served = f"--model local-chat-completions --model_args model=tiny,base_url={server.url}/v1/chat/completions"
    results = harness(f"{served} --tasks statebench_generate --apply_chat_template --system_instruction Hello.")
    assert sorted(call.prompt for call in server.calls) == sorted(prompt.text() for prompt in grid)

    for samples in results.parent.glob("samples_*"):
        assert sb.import_results(samples).added == 2
    back, own = sb.results(), sb.run("baseline/last-write", grid, store="own.sqlite")
    assert back.set_index(KEY)["variable_accuracy"].to_dict() == own.set_index(KEY)["variable_accuracy"].to_dict()
    assert (len(sb.runs()), set(back["system"])) == (1, {"Hello."})
    strict = {
        name.rpartition("_")[2]: task["strict_match,none"]
        for name, task in json.loads(results.read_text())["results"].items()
    }
    assert strict == own.groupby("tier")["correct"].mean().to_dict() == {"aperiodic": 1, "general": 0}


def test_empty_and_null_chat_replies_are_cut_off_and_every_repeat_is_kept(server):
    server.default = whole()
    server.queue(*[whole(text=lambda _: "")] * 3, *[whole(text=lambda _: None)] * 3)
    sb.build_dataset("built", sb.Grid(tiers="general", lengths=8, problems=4), lm_eval=True, workers=1)
    for task in Path("built/lm-eval").glob("*generate*.yaml"):
        task.write_text(f"{task.read_text()}repeats: 3\n")
    served = f"--model local-chat-completions --model_args model=tiny,base_url={server.url}/v1/chat/completions"
    sb.import_results(harness(f"{served} --tasks statebench_generate --apply_chat_template"))
    assert sb.results()["outcome"].value_counts().to_dict() == {"correct": 6, "cut-off": 6}


def test_a_prompt_that_an_api_back_end_cut_is_not_scored(server, monkeypatch):
    monkeypatch.setattr(server, "echo", lambda _: {"choices": [{"index": 0, "text": "ANSWER: a = 1000"}]})
    sb.build_dataset(
        "built", sb.Grid(tiers="general", variables=2, lengths=[3, 64], problems=1), lm_eval=True, workers=1
    )
    model = f"model={DEFAULT_MODEL.removeprefix('hf/')},base_url={server.url}/v1/completions,max_length=256"
    sb.import_results(
        harness(
            f"--model local-completions --model_args {model} --tasks statebench_generate --gen_kwargs max_gen_toks=40"
        )
    )
    assert sb.results().set_index("length")["outcome"].to_dict() == {3: "wrong", 64: "too-long"}


def test_simple_problems_come_back_at_every_length(server):
    grid = sb.Grid(simple=True, tiers="general", formats="python", lengths=[1, 2], problems=2)
    sb.build_dataset("built", grid, lm_eval=True, workers=1)
    server.default = whole(text=answer_as("exact"))
    model = f"--model local-chat-completions --model_args model=tiny,base_url={server.url}/v1/chat/completions"
    harness(f"{model} --apply_chat_template --tasks statebench_generate")
    assert sb.import_results("out").added == 4
    back = sb.results()
    assert back["simple"].all() and back["correct"].all() and back["problem_id"].nunique() == 2
