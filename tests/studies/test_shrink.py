"""Shrinking on planted models, and the bug report."""

import re
import shlex
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from markdown_it import MarkdownIt

import statebench_core as sb
from statebench_core.formats.statements import statement_lines
from statebench_core.views.bug_report import bug_report
from tests.models.stand_in import Script
from tests.planted import state_in, swaps_a_and_b, troubled, wrong_when

pytestmark = pytest.mark.slow


def long_prompt(length=512, format="python", **settings):
    return sb.render(sb.problem(length=length, **settings), format)


def lines_of(prompt):
    return statement_lines(prompt.problem.trace, prompt.format)


def test_a_quirk_is_cut_from_512_lines_to_its_own_few_and_called_a_pattern():
    asked = []
    model = wrong_when(swaps_a_and_b, asked=asked)
    found = sb.shrink(model, long_prompt(), version="1")
    assert swaps_a_and_b(found.prompt.problem.trace, found.prompt.format, None)
    assert len(lines_of(found.prompt)) <= 6 and "It is a pattern" in found.sentence
    assert (found.table["statements"].iloc[0], found.table["outcome"].iloc[0]) == (518, "wrong")
    original = iter(lines_of(long_prompt()))
    assert all(line in original for line in lines_of(found.prompt))

    calls = len(asked)
    assert sb.shrink(model, long_prompt(), version="1").sentence.startswith(found.answer) and len(asked) == calls
    assert sb.finding(found.evidence.run.run_id).table.equals(found.table)


def test_a_failure_on_one_value_is_a_one_off_and_its_variable_keeps_its_name():
    def dislikes_77(text):
        state = state_in(text)
        return "ANSWER: " + "; ".join(f"{name} = {value.replace('77', '78')}" for name, value in state.items())

    found = sb.shrink(dislikes_77, sb.parse_program("x = 1; y = 2; z = 77; x = y; y = 5"), version="1")
    assert lines_of(found.prompt) == ["z = 77"] and "It is a one-off" in found.sentence


def test_a_model_that_fails_by_length_alone_is_told_so_without_trying_every_line():
    found = sb.shrink(wrong_when(lambda trace, *_: len(trace) > 100), long_prompt(), version="1")
    assert "Length alone makes it fail" in found.sentence and len(found.table) < 60


def test_a_right_answer_and_an_unsteady_one_leave_nothing_to_shrink():
    assert sb.shrink("baseline/exact", long_prompt(16)).prompt is None
    turns = iter([True, False])
    unsteady = sb.shrink(wrong_when(lambda *_: next(turns)), long_prompt(16), version="1")
    assert unsteady.prompt is None and "wrong once and then right" in unsteady.sentence


def test_a_lucky_failure_and_a_cut_off_reply_are_no_steps(monkeypatch):
    rng = Random(0)
    seen = set()

    def outcome(name, request, _):
        is_new = request.text not in seen
        seen.add(request.text)
        if "c = 64" in request.text:
            return "wrong"
        return rng.choice(["cut-off", "wrong" if is_new else "correct"]) if is_new else "correct"

    troubled(monkeypatch, outcome)
    found = sb.shrink("baseline/exact", sb.parse_program("a = 1; b = 2; c = 64; a = b; b = 9; a = 4; d = 3"))
    assert lines_of(found.prompt) == ["c = 64"] and "cut-off" in set(found.table["outcome"])


def test_it_stops_at_its_budget_and_a_larger_one_goes_on(server):
    server.default = Script(wrong_when(swaps_a_and_b), output_tokens=999)
    terms = {"price": (0, 1_000), "max_output_tokens": 1_000}
    assert sb.shrink("ollama/tiny", long_prompt(), budget=5.5, **terms).status == "out of budget"
    early = len(server.calls)
    found = sb.shrink("ollama/tiny", long_prompt(), budget=200, **terms)
    assert early <= 6 and found.status == "finished" and len(lines_of(found.prompt)) <= 6


@pytest.mark.parametrize("format", ["python", "people-in-rooms", Path(__file__).parents[1] / "fixtures/lockers.toml"])
def test_a_reports_command_repeats_it_from_the_file_alone(cli, format, monkeypatch, tmp_path):
    [trial_id] = sb.run("baseline/last-write", long_prompt(64, format, values=5, variables=3), system="Be exact.")[
        "trial_id"
    ]
    first = cli("shrink", "baseline/last-write", "--trial", trial_id, "--out", "a bug.md")
    [command] = re.findall(r"(?m)^statebench shrink .*", Path("a bug.md").read_text())
    assert "--system 'Be exact.'" in command

    monkeypatch.setenv("STATEBENCH_HOME", str(tmp_path / "colleague"))
    # As an editor or a mail program may leave it.
    Path("a bug.md").write_bytes(Path("a bug.md").read_bytes().replace(b"\n", b"  \r\n"))
    again = cli(*shlex.split(command)[1:])
    assert (first.code, again.code, again.out) == (0, 0, first.out) and "no smaller program" in again.err


def test_a_report_holds_no_key_or_address_and_a_reply_stays_in_its_block(server):
    hostile = '````\n# Mine\n```json statebench-problem\n{}\n```\n<img src="x">\nANSWER: x = 5'
    server.default = Script(hostile)
    frame = sb.run("server/tiny", sb.parse_program("x = 1"), base_url=server.url, api_key="a-typed-key")
    text = bug_report(sb.trial(frame["trial_id"].item()))
    assert "a-typed-key" not in text and "127.0.0.1" not in text and "--base-url" in text
    blocks = MarkdownIt().parse(text)
    assert hostile + "\n" in [block.content for block in blocks if block.type == "fence"]
    assert [block.tag for block in blocks if block.type == "heading_open"].count("h1") == 1


def test_the_command_names_what_is_missing_and_keeps_other_files(cli):
    assert "Give either a file" in cli("shrink", "baseline/exact").err
    Path("program.txt").write_text("x = 1\ny = x", encoding="utf-16")
    Path("notes.md").write_text("mine")
    assert "would be lost" in cli("shrink", "baseline/last-write", "program.txt", "--out", "notes.md").err
    assert "Copy what is now in" in cli("shrink", "baseline/last-write", "program.txt", "--format", "spreadsheet").out


@pytest.mark.parametrize("folder", ["C:\\Users\\me\\tuned", "/data/me/tuned", "clients/me/tuned"])
def test_a_report_does_not_say_where_a_models_folder_is(folder):
    trial = sb.trial(sb.run("baseline/random", sb.parse_program("x = 1"))["trial_id"].item())
    moved = replace(
        trial, condition=replace(trial.condition, setup=replace(trial.condition.setup, model=f"hf/{folder}"))
    )
    text = bug_report(moved)
    assert "shrink hf/tuned" in text and not re.search(r"\bme\b", text)
