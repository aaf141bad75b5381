"""Inspect itself runs our task against a loopback server, and its log comes back."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.running.lookup import DEFAULT_MODEL
from tests.conftest import ROOT
from tests.datasets.ai2_rows import rendered, write
from tests.harnesses.serving import whole
from tests.models.stand_in import answer_as

pytestmark = [pytest.mark.harness, pytest.mark.slow]

TASK, MODEL, KEY = "statebench_core/statebench", "openai-api/standin/tiny", "dummy-standin-51c0ffee77"
ONE = {"tiers": "general", "lengths": 8, "problems": 1}


@pytest.fixture(autouse=True)
def provider(server, monkeypatch, tmp_path):
    server.default = whole(read=1_200)
    monkeypatch.setenv("STANDIN_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("STANDIN_API_KEY", KEY)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


def evaluate(task=TASK, task_args=ONE, **options):
    from inspect_ai import eval

    options = {"display": "none", "max_connections": 1, "max_retries": 0, "log_dir": "logs"} | options
    # Inspect keeps a model from one evaluation to the next, unless its address is another.
    [log] = eval(task, MODEL, os.environ["STANDIN_BASE_URL"], task_args=task_args, **options)
    return log


def test_a_grid_goes_to_inspect_and_comes_back(server, cli):
    server.default = whole(text=answer_as("last-write"), read=1_200)
    grid = sb.Grid(tiers=["aperiodic", "general"], lengths=[8, 64], problems=2, filler=0.25)
    arguments = "-T tiers=aperiodic,general -T lengths=8,64 -T problems=2 -T filler=0.25 --display none"
    command = [Path(sys.executable).with_name("inspect"), "eval", TASK, "--model", MODEL, *arguments.split()]
    subprocess.run(command, check=True)
    assert sorted(call.prompt for call in server.calls) == sorted(prompt.text() for prompt in grid)

    [log] = Path("logs").glob("*.eval")
    assert "8 new trials" in cli("import", log).out
    assert "0 new trials" in cli("import", log).out
    back = sb.results()
    assert back[["model", "origin", "tokens", "filler"]].drop_duplicates().to_numpy().tolist() == [
        [MODEL, "imported", 1_200, 0.25]
    ]
    assert json.loads(back["settings"][0])["harness"] == "Inspect"
    key = ["tier", "length", "problem_id"]
    own = sb.run("baseline/last-write", grid, store="own.sqlite")
    assert back.set_index(key)["variable_accuracy"].to_dict() == own.set_index(key)["variable_accuracy"].to_dict()
    assert 0 < own["correct"].mean() < 1

    from inspect_ai.log import read_eval_log

    metrics = read_eval_log(log).results.scores[0].metrics
    assert {tier: metrics[tier].value for tier in grid.tiers} == own.groupby("tier")["correct"].mean().to_dict()
    trial = sb.trial(back["trial_id"][0])
    assert (trial.call.reply.cached_tokens, trial.call.reply.output_tokens) == (100, 30)
    assert trial.prompt().text() in [call.prompt for call in server.calls]
    assert KEY not in cli("results", "--json").out


def test_the_protocol_and_the_settings_come_back(server):
    asked = ONE | {"mode": "choice", "shots": 1, "suffix": ["Be brief", " please."]}
    log = evaluate(
        task_args=asked, system_message="Hello.", temperature=0.5, max_tokens=99, epochs=2, log_format="json"
    )
    sb.import_results(log.location)
    back = sb.results()
    assert sorted(back["repeat"]) == [0, 1]
    first = back.iloc[0]
    assert list(first[["mode", "outcome", "shots", "temperature"]]) == ["choice", "correct", 1, 0.5]
    assert (first["suffix"], json.loads(first["settings"])["max_tokens"]) == ("Be brief, please.", 99)
    assert [message[:2] for message in sb.trial(first["trial_id"]).messages()] == server.calls[0].messages


def test_every_ending_keeps_its_meaning(server):
    too_long = (400, "invalid_request_error", "context_length_exceeded", "The maximum context length is 8 tokens.")
    scripts = [
        whole(reasoning="Let me see."),
        whole("length"),
        whole("content_filter"),
        whole(text="No idea."),
        whole(text=""),
        whole(fault=too_long),
        whole(fault=(422, "invalid_request_error", "odd", "No.")),
    ]
    server.queue(*scripts)
    log = evaluate(task_args=ONE | {"problems": len(scripts)}, fail_on_error=False)
    sb.import_results(log.location)
    back = sb.results()
    assert sorted(back["outcome"]) == ["correct", "cut-off", "error", "error", "refused", "too-long", "unparsed"]
    assert log.results.scores[0].metrics["accuracy"].value == back["correct"].mean() == 1 / 4
    assert sb.trial(back.query("correct == 1")["trial_id"].item()).call.reply.reasoning == "Let me see."


def test_a_second_log_with_other_replies_is_kept_as_a_replication(server):
    server.queue(whole(), whole(text="No idea."))
    assert [sb.import_results(evaluate().location).replicated for _ in range(2)] == [0, 1]
    assert sorted(sb.results()["outcome"]) == ["correct", "unparsed"]


def test_ai2s_rows_and_every_family_of_problems_travel_whole(server):
    server.default = whole(text="ANSWER: B", read=1_200)
    rows = write(Path("rows.jsonl"), [rendered("people-in-rooms"), rendered("ruler", source="two", filler=True)])
    sb.import_results(evaluate(task_args={"dataset": str(rows), "mode": "choice"}).location)
    assert list(sb.results()["correct"]) == [1, 1]
    family = {"sealed": True, "newcomers": 2}
    asked = {"tiers": "solvable", "formats": "people-in-rooms", "lengths": 32, "problems": 1} | family
    server.default = whole(text=f"ANSWER: {next(iter(sb.Grid(**asked))).completion}", read=1_200)
    sb.import_results(evaluate(task_args=asked).location, store="family.sqlite")
    assert sb.results(store="family.sqlite").iloc[0][[*family, "correct"]].to_dict() == family | {"correct": 1}


def test_logs_that_are_not_ours_are_refused():
    from inspect_ai import Task
    from inspect_ai.dataset import Sample
    from inspect_ai.solver import chain_of_thought, generate

    other = evaluate(Task([Sample(sb.render(sb.problem()).text())], name="capitals"), {}).location
    changed = evaluate(solver=[chain_of_thought("{prompt} Think."), generate()]).location
    Path("cut.eval").write_bytes(Path(changed).read_bytes()[:500])
    for path, message in ((other, "the task 'capitals'"), (changed, "a solver changed"), ("cut.eval", "cannot read")):
        with pytest.raises(sb.WorkbenchError, match=message):
            sb.import_results(path)
    assert sb.runs().empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"mode": "likelihood"}, "cannot score by likelihood"), ({"lenghts": 8}, "Did you mean 'lengths'")],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(sb.WorkbenchError, match=message):
        evaluate(task_args=arguments)


def test_a_folder_of_logs_is_imported_and_judged_as_live_replies_are(server):
    server.default = whole(read=300)
    cut = evaluate(task_args=ONE | {"lengths": 512})
    evaluate(max_tokens=30)
    sb.import_results("logs")
    assert sb.results().set_index("length")["outcome"].to_dict() == {512: "too-long", 8: "cut-off"}
    assert cut.samples[0].scores["final_state"].metadata["outcome"] == "too-long"


def test_inspects_own_local_provider_is_cut_off_at_its_cap():
    from inspect_ai import eval

    eval(TASK, DEFAULT_MODEL, task_args=ONE, max_tokens=3, display="none", log_dir="logs", model_args={"device": "cpu"})
    sb.import_results("logs")
    assert sb.results()["outcome"].tolist() == ["cut-off"]


def test_the_quoting_in_the_docs_keeps_a_system_prompt_whole(server):
    [quoted] = re.findall(r"-T system=('.*?')", (ROOT / "docs" / "harnesses.md").read_text(encoding="utf-8"))
    inspect = Path(sys.executable).with_name("inspect")
    command = f"{inspect} eval {TASK} --model {MODEL} -T problems=1 -T tiers=general -T lengths=8 -T system={quoted}"
    subprocess.run(shlex.split(f"{command} --display none"), check=True)
    assert server.calls[0].messages[0] == ("system", "Follow rule #1 only")


def test_simple_problems_come_back_and_their_lengths_count_as_one_problem(server):
    grid = sb.Grid(simple=True, tiers="general", lengths=[1, 2, 4], problems=2)
    right = {prompt.text() for prompt in grid if prompt.problem.spec.index == 0}
    exact = answer_as("exact")
    server.default = whole(text=lambda text: exact(text) if text in right else "I cannot tell.")
    log = evaluate(task_args={"simple": True, "tiers": "general", "lengths": [1, 2, 4], "problems": 2})
    assert log.results.scores[0].metrics["stderr"].value == pytest.approx(0.5)
    assert sb.import_results(log.location).added == 6
    back = sb.results()
    assert back["simple"].all() and sorted(back.groupby("problem_id")["correct"].sum()) == [0, 3]
