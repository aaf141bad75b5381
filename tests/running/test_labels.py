"""What ends up in a label is refused on entry if a terminal or a chart could not draw it."""

import pytest

import statebench_core as sb
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.running.run_settings import RunSettings
from statebench_core.store.condition import Setup, setup_labels
from tests.models.asking import problems, run
from tests.models.stand_in import right_answer


@pytest.mark.parametrize("flag", ["--variant", "--name", "--revision"])
@pytest.mark.parametrize("text", ["\x1b[33mq4\x1b[m", "q\x9b4", "q\u202e4", "q\uffff"])
def test_control_characters_are_refused_before_anything_is_stored(cli, store, flag, text):
    finished = cli("run", "baseline/exact", flag, text)
    assert (finished.code, "control character" in finished.err, store.runs()) == (2, True, {})
    assert finished.err.strip().isascii()


def test_they_are_refused_in_a_new_name_a_version_and_an_address(server, store):
    stored = run("baseline/exact", store=store).run
    with pytest.raises(WorkbenchError, match="control character"):
        store.rename_run(stored.run_id, "a\x07b")
    with pytest.raises(WorkbenchError, match="control character"):
        sb.run(right_answer, problems(), version="\x1b[1m2")
    with pytest.raises(WorkbenchError, match="not a URL"):
        sb.run("server/tiny", problems(), base_url=f"{server.url}/\x1b")


def test_other_scripts_and_line_breaks_are_accepted():
    assert RunSettings(variant="量化\tq4\n👩‍🔬").variant == "量化 q4 👩‍🔬"


def test_a_long_system_prompt_is_named_in_words_and_quoted_only_where_it_differs():
    opening = "You are a careful assistant, and you follow programs "
    brief, slow = (
        Setup("openai/x", "generate", "{}", Protocol(system=opening + end)) for end in ("briefly.", "slowly.")
    )
    assert setup_labels([brief]) == ["openai/x · with a system prompt"]
    assert setup_labels([brief, slow]) == [
        "openai/x · system prompt “… briefly.”",
        "openai/x · system prompt “… slowly.”",
    ]
