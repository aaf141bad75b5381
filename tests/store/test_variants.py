"""The same name can hide another model."""

import json

import pytest

import statebench_core as sb
from statebench_core.models.judging import is_another
from tests.helpers import page_text
from tests.models.asking import problems
from tests.models.stand_in import Script, right_answer

WRONG = "ANSWER: a = 1000"


def right_on(count):
    """A server that is right on its first so many prompts."""
    seen = []
    return Script(lambda prompt: (seen.append(prompt), right_answer(prompt) if len(seen) <= count else WRONG)[1])


@pytest.mark.slow
def test_a_run_with_no_new_reply_says_so_and_a_variant_asks_again(server, cli):
    command = ("run", "server/tiny", "--base-url", server.url, "--tiers", "general", "--lengths", 8)
    assert "No reply is new" not in cli(*command).err
    again = cli(*command, "--name", "again")
    server.default = Script(WRONG)
    made = json.loads(cli("results", "--json").out.splitlines()[0])["answered_at"][:10]
    assert (again.err.count("No reply is new"), f"made on {made}" in again.err, "--variant" in again.err) == (1, 1, 1)
    assert "0/10" in cli(*command, "--variant", "q4-week2").out
    assert sum(not call.is_probe for call in server.calls) == 20
    assert sb.results().groupby("setup")["correct"].mean().to_dict() == {"server/tiny": 1, "server/tiny · q4-week2": 0}
    assert sb.compare(sb.results(), "variant").table["gap"].tolist() == [0, -1]
    with pytest.warns(UserWarning, match="No reply is new"):
        sb.run("server/tiny", problems(10), base_url=server.url, variant="q4-week2")


@pytest.mark.slow
def test_a_search_with_no_new_reply_says_so_too(cli):
    command = ("horizon", "baseline/exact", "--tiers", "general", "--max-length", 16)
    assert ["No reply is new" in cli(*command).err for _ in range(2)] == [False, True]
    assert "No reply is new" not in cli(*command, "--variant", "new").err
    assert len(sb.runs()) == 2


@pytest.mark.slow
def test_imported_replies_that_conflict_are_kept_whole_and_apart(server):
    for store, right in (("theirs.sqlite", 4), (None, 17)):
        server.default = right_on(right)
        sb.run("ollama/tiny", problems(20), store=store)
    sb.run("ollama/tiny", problems(5, seed=1), store="theirs.sqlite", name="more")
    exported = sb.export_results("theirs.csv", store="theirs.sqlite")
    assert "kept whole and apart" in str(sb.import_results(exported))
    assert sb.import_results(exported).added == 0
    scores = (
        sb.results().groupby("origin").agg(setups=("setup", "nunique"), right=("correct", "sum"), n=("setup", "size"))
    )
    assert scores.to_numpy().tolist() == [[1, 4, 25], [1, 17, 20]]
    assert sb.results()["setup"].nunique() == 2
    theirs = sb.runs().query("origin == 'imported' and trials == 20")["run_id"].item()
    assert sb.finding(theirs).table["right"].item() == 4


@pytest.mark.slow
def test_the_model_that_answered_is_kept_and_named_if_it_is_another(server, cli, open_page):
    chunk = {"model": "other-7b", "choices": [{"delta": {"content": WRONG}, "finish_reason": "stop"}]}
    server.default = Script(raw=lambda _: f"data: {json.dumps(chunk)}\n\n")
    finished = cli("run", "server/tiny", "--base-url", server.url, "--tiers", "general", "--problems", 1)
    assert "other-7b answered, and not server/tiny" in finished.err
    assert "other-7b" in finished.out
    assert set(sb.results()["answered_by"]) == {"other-7b"}
    assert "other-7b" in page_text(open_page("curves", view="Failures", failures="Where wrong values came from"))


@pytest.mark.parametrize(
    ("asked", "answered", "differs"),
    [
        ("openai/gpt-6-sol", "gpt-6-sol-2026-08-14", False),
        ("ollama/tiny", "tiny:latest", False),
        ("server/org/Tiny", "/models/tiny.gguf", False),
        ("server/tiny", None, False),
        ("server/llama-3", "llama-3.1", True),
        ("openai/gpt-6-sol", "gpt-6-sol-mini", True),
    ],
)
def test_a_dated_or_file_name_is_the_same_model(asked, answered, differs):
    assert is_another(asked, answered) == differs
