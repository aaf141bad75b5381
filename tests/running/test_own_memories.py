"""Users' memories that use threads, keep notes outside the history, or import other files."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.formats.asking.memory import loaded
from tests.models.asking import MODELS, PAID, ask, problems
from tests.models.stand_in import Script
from tests.planted import reader

GRID = problems(8, formats="python", lengths=24, sealed=True)
NOTES = []


def gap(memory, **settings):
    found = sb.memory(reader, GRID, memory=memory, turns=4, version="1", concurrency=8, **settings)
    return found.table["gap"].iloc[-1]


def in_a_list(messages, ask):
    if messages[0]["content"] != "Notes:":
        NOTES.clear()
    NOTES.append(messages[-2]["content"])
    ask([{"role": "user", "content": "Noted? Reply OK."}])
    return [{"role": "system", "content": "Notes:"}, {"role": "user", "content": "\n".join(NOTES)}]


def test_each_thread_of_a_memory_gets_its_own_reply(server):
    questions, replies = [f"{word} " * 8 + "end" for word in ("north", "east", "south", "west")], []

    def threaded(messages, ask):
        with ThreadPoolExecutor(4) as pool:
            replies.extend(pool.map(lambda text: ask([{"role": "user", "content": text}]), questions))
        return messages

    server.default = Script(lambda text: text if text in questions else "OK", pause=0.002)
    trial = ask("ollama/tiny", memory=threaded, turns=2)
    assert replies == questions
    assert sorted(call.reply.text for call in trial.journal if call.purpose == "memory") == sorted(questions)


def test_asking_after_returning_is_an_error():
    kept = []

    def late(messages, ask):
        kept.append(ask)
        return messages

    def model(text):
        with suppress(IndexError, sb.WorkbenchError):
            kept[0]([{"role": "user", "content": "Hello."}])
        return "OK"

    with pytest.raises(sb.WorkbenchError, match="called `ask` after it had returned"):
        sb.run(model, problems(), memory=late, turns=2, version="1")


def test_conversations_do_not_share_a_memorys_notes():
    name = loaded(in_a_list)
    assert gap(in_a_list) == 0 and NOTES
    assert loaded(in_a_list) == name


def test_a_resumed_conversation_gets_its_notes_back_with_no_call_repeated():
    asked = []

    def failing_once(messages: list):
        asked.append(messages)
        if len(asked) == 5:
            raise OSError("down")
        return reader(messages)

    arguments = {"prompts": next(iter(GRID)), "memory": in_a_list, "turns": 4, "version": "1"}
    with pytest.warns(UserWarning, match="not scored"):
        sb.run(failing_once, **arguments)
    NOTES.clear()
    assert sb.run(failing_once, **arguments)["outcome"].item() == "correct" and len(asked) == 4 + 3 + 1


def test_a_file_and_its_imports_start_afresh_for_each_conversation():
    Path("notebook_of_mine.py").write_text("SEEN = []\n")
    Path("own.py").write_text(
        "from notebook_of_mine import SEEN\n"
        "def keep(messages, ask):\n"
        "    SEEN.append(1)\n"
        "    return messages if len(SEEN) <= 3 else []\n"
    )
    assert gap("own.py:keep") == 0


@pytest.mark.parametrize(
    "source",
    [
        "from house_rules import KEPT\ndef keep(messages, ask):\n    return messages[-KEPT[0]:]\n",
        "import house_rules\ndef keep(messages, ask):\n    return house_rules.cut(messages)\n",
        "def keep(messages, ask):\n    from house_rules import cut\n    return cut(messages)\n",
    ],
)
def test_a_file_imports_its_neighbours_and_an_edit_to_one_gives_a_new_result(source):
    Path("mine").mkdir()
    Path("mine/own.py").write_text(source)
    gaps, path = [], list(sys.path)
    for kept in (8, 1):
        Path("mine/house_rules.py").write_text(f"KEPT = [{kept}]\ndef cut(each):\n    return each[-KEPT[0]:]\n")
        gaps.append(gap("mine/own.py:keep"))
    assert gaps[0] == 0 and gaps[1] < -0.5
    assert sys.path == path and "house_rules" not in sys.modules


def test_a_file_that_is_edited_during_its_run_stops_it():
    Path("own.py").write_text("def keep(messages, ask):\n    open(__file__, 'a').write('#')\n    return messages\n")
    with pytest.raises(sb.WorkbenchError, match="was edited during the run"):
        gap("own.py:keep")


@pytest.mark.parametrize("provider", [*PAID, "ollama"])
def test_a_memory_that_cuts_nothing_sends_what_the_full_history_sends(server, provider):
    server.default = Script("a = 1", reasoning="Hm.", reasoning_tokens=5)
    terms = {"price": (1, 10), "budget": 50, "concurrency": 1}
    table = sb.memory(MODELS[provider], problems(lengths=16), memory="last:99", turns=3, **terms).table
    bodies = [call.body for call in server.calls]
    assert len(bodies) == 10 and bodies[:5] == bodies[5:]
    assert table["cost"].nunique() == table["accuracy"].nunique() == 1
