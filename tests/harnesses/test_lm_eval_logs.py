"""Logs in the shape that lm-evaluation-harness writes, with the faults that real ones have. Needs no harness."""

import gzip
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.datasets.build.lm_eval.statebench_tasks import score_strictly
from statebench_core.formats.asking.examples import solution
from statebench_core.formats.asking.modes import GENERATE
from tests.harnesses.lm_eval_logs import DATE, PROMPT, RIGHT, TOTALS, write_log, write_reply


def test_a_folder_a_results_file_and_a_samples_file_are_the_same_log(cli):
    samples = write_log(arguments={"revision": "step2000", "batch_size": 8})
    said = cli("import", "out").out
    assert "1 per token, as Ai2 scores" in said
    assert "acc (by total) 1, acc_norm (per character) 0" in said
    packed = samples.with_suffix(".jsonl.gz")
    packed.write_bytes(gzip.compress(samples.read_bytes()))
    for path in (samples, packed, samples.with_name(f"results_{DATE}.json")):
        assert sb.import_results(path).added == 0
    [row] = sb.results().to_dict("records")
    assert [row[name] for name in ("model", "revision", "origin")] == ["hf/org/tiny", "step2000", "imported"]
    assert "batch_size" not in row["settings"]
    assert "lm-eval" in row["setup"]
    assert sb.trial(row["trial_id"]).call.reply.option_scores == tuple((total, 12) for total in TOTALS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_that_went_through_windows_reads_alike(encoding):
    samples = write_log()
    for path in samples.parent.iterdir():
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert [sb.import_results(path).added for path in sorted(samples.parent.iterdir())] == [1, 0]
    assert sb.results()["outcome"].item() == "correct"


def test_an_imported_log_can_be_exported_for_a_colleague():
    sb.import_results(write_log())
    assert sb.import_results(sb.export_results("runs.csv"), store="other.sqlite").added == 1


def test_no_secret_is_kept(cli):
    secrets = {"token": "hush-1", "api_key": "hush-2", "base_url": "http://me:hush-3@127.0.0.1/v1?key=hush-4"}
    sb.import_results(write_log(arguments=secrets | {"header": {"x": "hush-5"}}))
    exported = cli("results", "--json").out
    assert "http://127.0.0.1/v1" in exported
    assert "hush" not in exported


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({"max_length": len(PROMPT.prefix.split()) + 11}, "correct"),
        ({"max_length": len(PROMPT.prefix.split()) + 10}, "too-long"),
        ({"totals": [0.0] * 5}, "error"),
        ({"totals": ["nan", *TOTALS[1:]]}, "error"),
        ({"totals": [-3.0] * 5}, "unparsed"),
    ],
)
def test_what_the_harness_scores_in_silence_is_named(change, outcome):
    sb.import_results(write_log(**change))
    assert sb.results()["outcome"].item() == outcome


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task": "arc_easy"}, "a log of the task 'arc_easy'"),
        ({"config": {"num_fewshot": 5}}, "without --num_fewshot"),
        ({"context": f"Be careful. {PROMPT.prefix}"}, "another text than the dataset's"),
        ({"totals": TOTALS[:4]}, "options are not the dataset's"),
        ({"totals": ["high"] * 5}, "wrong type"),
        ({"doc": {"completion": PROMPT.choices[RIGHT - 1]}}, "but the program ends in"),
        ({"configs": {}}, "lacks 'statebench_likelihood"),
        ({"model_name": None}, "does not name its model"),
    ],
)
def test_a_log_that_is_not_ours_is_refused_whole(cli, change, message):
    refused = cli("import", write_log(**change))
    assert refused.code == 2
    assert message in refused.err
    assert sb.runs().empty


ANSWER = solution(PROMPT, GENERATE)
DRAFT = f"So far it looks like this.\n{ANSWER}\n\nI will go through it again, from the"
CLOSED = f"That is all.</think>\n{ANSWER}"
SPECIAL = {"special": ["<think>", "</think>"]}
STRIPPED = {"arguments": {"think_end_token": "</think>"}}


@pytest.mark.parametrize(
    ("opening", "reply", "room", "change", "outcome"),
    [
        ("<think>\n", DRAFT, 1, {}, "cut-off"),
        ("<think>\n", f"Perhaps\n{ANSWER}", 1, {}, "cut-off"),
        ("<think>\n", DRAFT, 500, {}, "unparsed"),
        ("[THINK]", DRAFT, 500, {}, "unparsed"),
        ("<think>\n", CLOSED, 1, {}, "correct"),
        ("<think>\n", CLOSED, 500, {}, "correct"),
        ("<think>\n\n</think>\n\n", ANSWER, 500, {}, "correct"),
        # Here the log shows no closing mark, even where the model wrote one.
        ("<think>\n", ANSWER, 500, SPECIAL, "correct"),
        ("<think>\n", ANSWER, 500, STRIPPED, "correct"),
        ("<think>\n", DRAFT, 1, SPECIAL, "cut-off"),
        ("<think>\n", DRAFT, 1, STRIPPED, "cut-off"),
        ("", DRAFT, 1, {}, "cut-off"),
        ("", DRAFT, 500, {}, "correct"),
        ("", ANSWER, 1, {}, "correct"),
    ],
)
def test_a_draft_in_a_reply_that_never_ended_is_no_answer(opening, reply, room, change, outcome):
    sb.import_results(write_reply(reply, len(reply.split()) + room, opening, **change))
    assert sb.results()["outcome"].item() == outcome


@pytest.mark.parametrize(
    ("reply", "cap", "outcome"), [(DRAFT, 40, "cut-off"), (DRAFT, 2048, "correct"), (ANSWER, 24, "correct")]
)
def test_a_chat_apis_reply_is_found_cut_off_without_a_tokenizer(reply, cap, outcome):
    sb.import_results(write_reply(reply, cap, model_source="local-chat-completions"))
    assert sb.results()["outcome"].item() == outcome


def test_a_missing_file_is_named(cli):
    samples = write_log(arguments={"tokenizer": str(Path("gone").absolute())})
    Path("gone").mkdir()
    assert "--tokenizer" in cli("import", samples).err
    assert cli("import", samples, "--tokenizer", "tokenizer.json").code == 0
    samples.with_name(f"results_{DATE}.json").unlink()
    assert f"Put results_{DATE}.json beside it" in cli("import", samples).err
    assert "was renamed" in cli("import", samples.rename("mine.jsonl")).err
    assert "--log_samples" in cli("import", "out").err


def test_an_inspect_log_asks_for_inspect(cli, monkeypatch):
    monkeypatch.setattr("statebench_core.harnesses.inspect_log.find_spec", lambda name: None)
    Path("log.eval").write_bytes(b"PK\x03\x04")
    assert "pip install inspect-ai" in cli("import", "log.eval").err


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("ANSWER: a = 1; b = 2", 1),
        ("ANSWER: a=2; b=1\nANSWER: B = 2; a = 1.", 1),
        ("ANSWER: a = 1; b = 22", 0),
        ("", 0),
    ],
)
def test_the_harnesss_own_reading_takes_the_last_answer_whole(reply, score):
    assert score_strictly({"answer": "a = 1; b = 2"}, [reply]) == {"strict_match": score}
