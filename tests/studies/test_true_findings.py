"""Findings that were once wrong or misleading, each with its right value."""

from html import unescape
from random import Random

import numpy as np
import pandas as pd
import pytest

import statebench_core as sb
from statebench_core.analysis.paired.comparison import Comparison
from statebench_core.analysis.paired.gap import Gap, Pair
from statebench_core.analysis.results import Results
from statebench_core.formats.asking.protocol import STEPWISE
from statebench_core.models.base import Reply
from statebench_core.models.function import FunctionModel
from statebench_core.store.store import Store
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching.recorded import recorded_finding, recorded_trials
from statebench_core.views.html.logs import log_view
from statebench_core.views.html.report import report_html
from tests.helpers import page_text
from tests.models.stand_in import Script
from tests.planted import fading, lossless, misreading, reader, slipping, troubled, wrong_when

pytestmark = pytest.mark.slow

PYTHON = {"tiers": "general", "formats": "python", "sealed": True}
CONVERSATIONS = sb.Grid(sealed=True, tiers="aperiodic", formats="python", lengths=32, problems=12)


def answers(checkup):
    return checkup.table.set_index("question")


def test_wrong_read_outs_of_right_logs_are_a_kind_of_their_own_and_leave_no_trusted_length():
    found = sb.slips(misreading(0.4), sb.Grid(**PYTHON, lengths=256, problems=60), version="1")
    rows = found.table.set_index("kind")
    assert 15 < rows.loc["read-out", "slips"] < 35 and not rows.loc["all", "trusted_length"] > 0
    assert "the read-out was wrong" in found.sentence


def test_a_model_that_is_often_wrong_at_every_length_is_called_unreliable():
    found = sb.checkup(misreading(0.4), version="1", tiers="general", formats="python", max_length=128)
    assert answers(found).loc["trust", "value"] == 0 and "unreliable at every length" in found.verdict


@pytest.mark.parametrize(("flawless_to", "least"), [(100, 34), (10_000, 256)])
def test_a_flawless_stretch_gets_a_measured_length(flawless_to, least):
    model = wrong_when(lambda trace, *_: trace.length > flawless_to)
    found = sb.checkup(model, version="1", tiers="general", formats="python", max_length=256)
    assert least <= answers(found).loc["trust", "value"] <= flawless_to


def test_one_slip_on_a_constant_does_not_lift_the_limit_that_no_slip_gave():
    flawless, slips = slipping(0), iter([True])

    def once(text):
        lines = flawless(text).splitlines()
        if next(slips, False):
            lines[0] = lines[0].rpartition(" ")[0] + " 999"
        return "\n".join(lines)

    grid = sb.Grid(**PYTHON, lengths=32, problems=20)
    without, with_one = (sb.slips(model, grid, version="1").table.iloc[-1] for model in (flawless, once))
    assert (without["slips"], with_one["slips"] > 0) == (0, True)
    assert not with_one["trusted_length"] > 2 * without["trusted_length"]


def test_the_recorded_logs_name_the_read_out_and_a_trial_shows_its_wrong_answer_line():
    assert "the read-out was wrong" in recorded_finding("slips-3b").sentence
    trial = next(each for each in recorded_trials("slips-3b") if each.outcome == "wrong" and not log_of(each).slips)
    assert "answer" in unescape(log_view(trial)).lower()


def test_a_remedy_whose_replies_all_reach_the_cap_is_not_said_to_do_harm(monkeypatch):
    troubled(monkeypatch, lambda name, request, rng: "cut-off" if STEPWISE in request.text else "correct")
    found = sb.remedies("baseline/exact", remedies="stepwise")
    assert found.table["cause"].iloc[-1] == "cut-off" and "at the output cap" in found.answer
    assert "p =" not in found.sentence and "p <" not in found.sentence


@pytest.mark.filterwarnings("ignore:.*not scored")
def test_conversations_that_fail_only_with_the_full_history_are_counted_and_named():
    def small_window(messages: list):
        if len(messages) >= 7 and Random(str(messages)).random() < 0.7:
            raise RuntimeError("The prompt is too long.")
        return reader(messages)

    found = sb.memory(small_window, CONVERSATIONS, memory=lossless, version="1")
    assert found.table["errors"].tolist()[0] >= 5 and "calls failed" in found.answer
    assert found.table["cause"].iloc[1] == "error"


@pytest.mark.parametrize(("finish", "said"), [("cut-off", "at the output cap"), ("refused", "refusals")])
def test_summaries_that_are_cut_off_or_refused_are_named(monkeypatch, finish, said):
    answer = FunctionModel.answer

    def spoil_summaries(self, request, channel):
        is_a_turn = request.messages[-1].content.endswith(("OK.", "<value>"))
        return answer(self, request, channel) if is_a_turn else Reply("", finish=finish)

    monkeypatch.setattr(FunctionModel, "answer", spoil_summaries)
    found = sb.memory(reader, CONVERSATIONS, memory="summary", version="1")
    assert said in found.answer and "too large to be luck" not in found.sentence


def test_four_formats_get_one_test():
    rng = np.random.default_rng(0)
    for _ in range(25):
        is_right = rng.random((20, 4)) < [0.85, 0.7, 0.7, 0.5]
        frame = pd.DataFrame(
            [
                (str(row), side, f"{row}{side}", is_right[row, at])
                for row in range(20)
                for at, side in enumerate("wxyz")
            ],
            columns=["problem_id", "side", "trial_id", "is_right"],
        )
        frame = frame.assign(outcome=frame["is_right"].map({True: "correct", False: "wrong"}), scored=True)
        comparison = Comparison(frame, "side", "format", question=["problem_id"])
        assert comparison.has_gap == any(gap.interval[0] > 0 or gap.interval[1] < 0 for gap in comparison.gaps)
        assert comparison.has_gap == ("too large to be luck" in comparison.sentence)


def test_a_gap_that_was_stopped_early_says_that_this_overstates_it():
    found = sb.checkup(
        fading(20, "weak"), fading(200, "strong"), version="1", tiers="general", formats="python", max_length=64
    )
    assert "tends to overstate" in found.parts["choice"].sentence


def test_a_tie_is_called_a_tie():
    pairs = [Pair("1", "correct", "wrong"), Pair("2", "wrong", "correct")]
    assert "That is a tie" in Gap.of("one", "other", pairs).sentence


def test_a_search_with_a_shorter_limit_leaves_the_first_finding_as_it_was():
    first = sb.horizon(fading(150), version="1", tiers="general")
    sb.horizon(fading(150), version="1", tiers="general", max_length=64)
    assert sb.finding(first.evidence.run.run_id).table["horizon"].item() == first.table["horizon"].item() > 64


def test_a_horizons_accuracy_is_carried_to_the_scorecard(open_page):
    sb.horizon("baseline/window-64", tiers="general", accuracy=0.8)
    app = open_page("probe", probe="Horizon", model="baseline/window-64", horizon_tiers="general", accuracy="0.8")
    [link] = [link.proto for link in app.get("page_link") if link.proto.label == "Compare with your other models"]
    assert "accuracy=0.8" in link.query_string


def test_a_report_of_a_check_up_holds_its_answers(open_page):
    found = sb.checkup("baseline/window-64", tiers="general", max_length=32)
    figures = open_page("curves", show=found.evidence.run.run_id).session_state["figures"]
    with Store() as store:
        assert found.verdict in unescape(report_html(Results(store), list(figures.values())))


def test_the_app_tries_remedies_on_the_commands_problems(cli, open_page):
    cli("remedies", "baseline/exact", "--remedies", "examples")
    assert "From the store" in page_text(open_page("probe", probe="Try remedies", model="baseline/exact"))


def test_a_resumed_check_up_counts_the_trials_that_its_cost_is_for(cli, server):
    server.default = Script(fading(60))
    flags = ["checkup", "ollama/tiny", "--price", "2,10", "--max-output-tokens", 300, "--yes", "--budget"]
    cli(*flags, 0.05)
    said = cli(*flags, 0.1).err
    assert f"{len(server.calls):,} trials" in said and said.count("New calls") == 1
