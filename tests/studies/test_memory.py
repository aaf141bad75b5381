"""Memories, on planted ones and the loopback stand-in."""

from itertools import pairwise
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.formats.asking.memory import loaded
from statebench_core.store.store import Store
from tests.models.asking import MODELS, PAID, run
from tests.models.stand_in import Script, StandIn
from tests.planted import lossless, reader, spoiling


def grid(**settings):
    return sb.Grid(**{"tiers": "general", "formats": "python", "lengths": 48, "problems": 4, "sealed": True} | settings)


def counting(asked):
    def model(messages: list):
        asked.append(messages)
        return reader(messages)

    return model


def test_planted_memories_come_out_right():
    found = sb.memory(
        reader, grid(problems=40), memory=[lossless, spoiling(0.15), "last:1", "notes"], turns=6, version="1"
    )
    table = found.table.set_index("memory")
    assert table.loc[["full", "lossless", "notes"], ["accuracy", "gap"]].to_numpy().tolist() == [[1, 0]] * 3
    assert table.loc["lossless", "input_tokens"] < table.loc["full", "input_tokens"] / 2
    assert table.loc["lossless", "survival"] == 1 and table.loc["last:1", "high"] < -0.5
    assert table.loc["spoiler", "spoiled_low"] < 0.15 < table.loc["spoiler", "spoiled_high"] < 0.3
    assert table.loc["spoiler", "gap"] < table.loc["spoiler", "variable_gap"] < 0
    assert found.chart().to_dict() and sb.finding(found.evidence.run.run_id).sentence == found.sentence
    cut = sb.results().query("memory == 'last:1'")["trial_id"].iloc[0]
    assert "the rewrite lost" in sb.trial(cut)._repr_html_()
    sb.import_results(sb.export_results("all.csv"), store="other.sqlite")
    assert sb.finding(found.evidence.run.run_id, store="other.sqlite").sentence == found.sentence


def test_quiet_turns_ask_only_at_the_end_and_side_questions_never_enter_the_history():
    asked = []
    sb.memory(counting(asked), grid(problems=1), memory="last:1", turns=3, version="1")
    # Its first rewrite cuts nothing, so one side question serves as both before and after.
    assert len(asked) == (3 + 3) + (3 + 2)
    assert not any("ANSWER" in message["content"] for messages in asked for message in messages[:-1])


def test_a_memory_gets_what_it_returned_and_the_viewer_shows_what_was_sent():
    asked, given = [], []

    def tagging(messages, ask):
        given.append(messages)
        return [{"role": "assistant", "content": f"note {len(given)}"}]

    trials = sb.run(counting(asked), grid(problems=1), memory=tagging, turns=3, system="Be exact.", version="1")
    assert [message["role"] for message in given[0]] == ["system", "user", "assistant"]
    assert given[1][0] == {"role": "assistant", "content": "note 1"} and len(given[1]) == 3
    assert [message["role"] for message in asked[-1]] == ["user", "assistant", "user"]
    assert [each.content for each in sb.trial(trials["trial_id"].item()).messages()] == [
        each["content"] for each in asked[-1]
    ]


def test_an_edited_function_or_file_is_another_memory():
    assert loaded(spoiling(0.1)) == loaded(spoiling(0.1)) != loaded(spoiling(0.2))
    assert loaded(lossless, "1") != loaded(lossless, "2")
    names = set()
    for kept in (2, 4, 2):
        Path("own.py").write_text(f"KEPT = [{kept}]\ndef keep(messages, ask):\n    return messages[-KEPT[0]:]\n")
        names.add(loaded("own.py:keep"))
    assert len(names) == 2


def test_code_is_never_loaded_from_an_address(open_page):
    Path("own.py").write_text("open('ran', 'w')\ndef keep(messages, ask):\n    return messages\n")
    page = open_page("build", model="baseline/exact", memory="own.py:keep", turns="2")
    next(button for button in page.button if button.label == "Ask").click().run()
    with pytest.raises(sb.WorkbenchError, match="at the command line and in Python only"):
        run("baseline/exact", memory="own.py:keep", turns=2)
    assert not Path("ran").exists()


@pytest.mark.parametrize(("bad", "message"), [(lambda: 1 / 0, "raised ZeroDivisionError"), (str, "returned ''")])
def test_a_faulty_memory_gives_one_error_and_nothing_paid_for_is_lost(bad, message):
    asked, is_broken = [], [True]

    def summarise(messages, ask):
        note = ask([*messages, {"role": "user", "content": "Sum up."}])
        return bad() if is_broken and len(asked) > 40 else [{"role": "user", "content": note}]

    model = counting(asked)
    arguments = {"prompts": grid(problems=1, lengths=90), "memory": summarise, "turns": 30, "version": "1"}
    with pytest.raises(sb.WorkbenchError, match=f"Before turn 22, the memory summarise {message}"):
        sb.run(model, **arguments)
    is_broken.clear()
    assert sb.run(model, **arguments)["outcome"].item() == "correct" and len(asked) == 30 + 29


def test_the_store_grows_in_proportion_to_the_turns():
    written = {}
    for turns in (25, 250):
        with Store(":memory:") as store:
            statements = []
            store._database._connection.set_trace_callback(statements.append)
            model = sb.notebook.running.answerer_for(reader, "1", sb.notebook.running.RunSettings())
            assert run(model, grid(problems=1, lengths=3 * turns), store, memory=lossless, turns=turns).outcomes == {
                "correct": 1
            }
            written[turns] = sum(map(len, statements))
    assert written[250] < 12 * written[25]


@pytest.mark.parametrize("provider", PAID)
def test_a_rewritten_history_is_plain_priced_and_held_to_the_budget(provider, monkeypatch):
    with StandIn(Script("a = 1", reasoning="Hm.", reasoning_tokens=5)) as server, Store(":memory:") as store:
        server.redirect(monkeypatch)
        settings = {"memory": "summary", "turns": 3, "system": "Be exact.", "price": (1, 10), "max_output_tokens": 100}
        stopped = run(MODELS[provider], grid(problems=1), store, budget=0.0022, **settings)
        assert stopped.status == "out of budget" and 0 < len(server.calls) < 5
        job = run(MODELS[provider], grid(problems=1), store, budget=1, **settings)
        assert len(server.calls) == 5 and not job.outcomes["error"]
        assert job.tally.latest.call.cost == pytest.approx(stopped.account.dollars + job.account.dollars)
        for call in server.calls:
            roles = [role for role, _ in call.messages]
            assert roles[:2] == ["system", "user"] and all(first != second for first, second in pairwise(roles))
            assert "Hm." not in str(call.body) and "signature" not in str(call.body)


@pytest.mark.parametrize("system", [None, "Be exact."])
def test_rewrites_that_change_nothing_do_not_count_as_survived(system):
    def late(messages, ask):
        return messages if len(messages) < 6 else [{"role": "user", "content": "Hello."}]

    found = sb.memory(reader, grid(), memory=[late, "last:9"], turns=4, system=system, version="1")
    table = found.table.set_index("memory")
    assert table.loc["late", ["survival", "spoiled"]].tolist() == [0, 1]
    assert table.loc["last:9", ["survival", "spoiled"]].isna().all()
    assert "0 more input and 0 more output tokens" in found.sentence


def test_the_help_shows_the_studys_own_defaults(cli):
    shown = " ".join(cli("memory", "--help").out.split())
    assert "Default: aperiodic." in shown and "Default: 32." in shown and "8,16,32" not in shown
