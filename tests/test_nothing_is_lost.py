"""Files, saved pictures and the terminal."""

import os
import subprocess
import sys
import unicodedata
from pathlib import Path
from threading import Event, Thread

import altair as alt
import pandas as pd
import pytest

import statebench_core as sb
from statebench_core.formats.loading import builtin_text, load_format
from statebench_core.views.downloads import chart_svg
from tests.models.asking import problems

ESCAPES = "\x1b]0;x\x07\x9b1m"


def test_replacing_a_dataset_keeps_the_users_own_files():
    sb.build_dataset("set", problems(2, tiers=["general", "solvable"]), workers=1, lm_eval=True, train=1)
    own = [Path("set/NOTES.txt"), Path("set/canonical/mine.jsonl"), Path("set/lm-eval/my_task.yaml")]
    for path in own:
        path.write_text("mine")
    sb.build_dataset("set", problems(1), workers=1, overwrite=True)
    sb.build_dataset("fresh", problems(1), workers=1)
    files = {
        name: {path.relative_to(name) for path in Path(name).rglob("*") if path.is_file()} for name in ("set", "fresh")
    }
    assert files["set"] == files["fresh"] | {path.relative_to("set") for path in own}
    assert [path.read_text() for path in own] == ["mine"] * 3
    Path("set/canonical/train.jsonl").write_text("mine")
    with pytest.raises(sb.WorkbenchError, match="would be overwritten"):
        sb.build_dataset("set", problems(1), workers=1, overwrite=True, train=1)


@pytest.mark.slow
def test_a_picture_is_whole_when_saved_while_streamlit_draws_another():
    import streamlit as st

    chart = sb.curves(sb.results("strict", samples=True))
    faceted = sb.scorecard(sb.results("scorecard", samples=True)).chart()
    alone, is_drawing, may_end = [chart_svg(chart), chart_svg(faceted)], Event(), Event()

    class Slow(alt.Chart):
        def to_dict(self, *arguments, **keywords):
            is_drawing.set()
            may_end.wait(120)
            return super().to_dict(*arguments, **keywords)

    drawing = Thread(target=st.altair_chart, args=(Slow(pd.DataFrame({"x": [1]})).mark_point().encode(x="x:Q"),))
    drawing.start()
    is_drawing.wait(120)
    meanwhile = [chart_svg(chart), chart_svg(faceted)]
    may_end.set()
    drawing.join()
    assert [each.count("<path") for each in meanwhile] == [each.count("<path") for each in alone]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals of this kind.")
@pytest.mark.parametrize("flag", ["--csv", "--json"])
def test_escapes_in_a_reply_are_inert_on_a_terminal_and_exact_in_a_file(flag, cli):
    def hostile(prompt):
        return ESCAPES

    sb.run(hostile, problems(), version="1")
    ours, theirs = os.openpty()
    with subprocess.Popen([sys.executable, "-m", "statebench_core", "results", flag], stdout=theirs):
        shown = b""
        while shown.count(b"\n") < (2 if flag == "--csv" else 1):
            shown += os.read(ours, 65_536)
    assert set(ESCAPES) & set(shown.decode()) == set("]0;x1m")
    assert "\x9b1m" in cli("results", flag).out


def test_a_formats_name_may_have_accents_as_macos_writes_them():
    name = unicodedata.normalize("NFD", "résumé")
    Path("mine.toml").write_text(builtin_text("python").replace('name = "python"', f'name = "{name}"'), "utf-8")
    assert load_format("mine.toml").name == "résumé"


@pytest.mark.slow
def test_a_separator_in_a_system_prompt_leaves_captions_whole():
    frames = [sb.run("baseline/exact", problems(2), system=f"Be · exact, {word}") for word in ("now", "please")]
    assert sb.compare(pd.concat(frames), "system").table["condition"].unique().tolist() == [
        "exact (algorithm), no filler"
    ]
    asked = sb.run("baseline/exact", problems(2), system="Be · choice", mode="choice")
    assert "system 'Be · choice', choice mode" in " ".join(sb.curves(asked).title.text)


@pytest.mark.slow
def test_frames_that_were_relabelled_are_compared():
    frame = sb.run("baseline/exact", problems(3))
    joined = pd.concat([frame.assign(model="server/old"), frame.assign(model="server/new")])
    assert sb.compare(joined, "model").table["scored"].tolist() == [3, 3]


@pytest.mark.slow
def test_a_study_takes_a_key_as_run_does(server):
    sb.horizon("server/tiny", base_url=server.url, api_key="typed-key-123", tiers="general", max_length=16)
    assert server.calls[0].headers["authorization"] == "Bearer typed-key-123"


@pytest.mark.parametrize("command", [("sample",), ("run", "baseline/exact", "--dry-run")])
def test_upfront_with_no_newcomers_gets_a_warning(cli, command):
    assert "Warning: --upfront moves the arrivals of newcomers" in cli(*command, "--upfront").err


def test_lab_networks_are_listed_on_request(cli):
    assert ("lab/" in cli("models").out, "lab/gdn-signed-general" in cli("models", "lab").out) == (False, True)
