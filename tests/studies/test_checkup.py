"""The check-up, on planted models and the loopback stand-in."""

import re
from html import unescape
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.pricing import dollars
from statebench_core.store.store import Store
from statebench_core.teaching.recorded import recorded_finding
from statebench_core.views.html.checkup import failure_view
from tests.models.stand_in import Script, StandIn
from tests.planted import fading, slipping

pytestmark = pytest.mark.slow
SMALL = {"tiers": ["aperiodic", "general"], "max_length": 256, "version": "1"}


def statuses(finding):
    return dict(finding.table[["question", "status"]].to_numpy())


def test_one_model_gets_six_answers_and_a_page_and_the_same_call_asks_nothing():
    model = slipping(lambda luck, format, line: 0.01 if format.name == "python" else 0.1)
    found = sb.checkup(model, out="page.html", **SMALL)
    answers = dict(found.table[["question", "answer"]].to_numpy())
    assert set(statuses(found).values()) == {"finished"} and len(answers) == 6
    assert "follows changing values" in answers["tracking"] and "where values swap places" in answers["horizon"]
    assert "The wording matters" in answers["format"] and "not shown to help" in answers["remedy"]
    assert found.table.set_index("question").loc["slips", "value"] == pytest.approx(0.01, abs=0.01)

    page = Path("page.html").read_text()
    assert page.index(found.verdict) < page.index("Where does it break?") and "They do not measure" in page
    assert not any(
        word in page.partition("<body>")[2].partition("To repeat")[0] for word in ("aperiodic", "<script", "http")
    )
    again = sb.checkup(model, **SMALL)
    assert (again.answer, again.evidence.run.calls) == (found.answer, found.evidence.run.calls)
    assert sb.finding(found.evidence.run.run_id).answer == found.answer


def test_the_failure_on_the_page_has_every_line_that_is_needed_to_check_it():
    found = sb.checkup(fading(20), tiers="general", formats="python", max_length=32, version="1")
    shown, state = unescape(failure_view(found.failure)), {}
    exec("\n".join(re.findall(r"</span>([^<]+)</div>", shown)), {}, state)
    name, value = re.search(r"leave (\w+) at (\d+)", shown).groups()
    assert state[name] == int(value)


def test_the_better_of_two_is_named_on_fresh_problems_and_of_equals_neither():
    found = sb.checkup(fading(30, "weak"), fading(120, "strong", 1), **SMALL)
    choice = found.table.iloc[0]
    assert (choice["question"], choice["model"]) == ("choice", "function/strong") and choice["low"] > 0
    assert found.verdict.startswith("function/strong is the better of the two.")

    equals = sb.checkup(fading(60, "one", 2), fading(60, "two", 3), **SMALL).table.iloc[0]
    assert equals["model"] == "" and equals["answer"].startswith("Neither was shown to be better")


def test_models_that_cannot_answer_or_fail_at_once_are_told_so():
    def base(text):
        return "and so on and so on"

    unreadable = sb.checkup(base, **SMALL)
    assert list(statuses(unreadable).values()) == ["finished", *["skipped"] * 5]
    assert "had no readable answer" in unreadable.verdict

    failing = sb.checkup("baseline/random")
    assert statuses(failing)["horizon"] == "skipped" and "fails even the shortest problems" in failing.sentence

    both = sb.checkup("baseline/random", "baseline/first-write", system="Be exact.")
    assert "since neither gave right answers" in both.sentence and "Be exact" not in both.answer


def test_a_model_that_fails_the_shortest_sealed_problems_is_measured_on_simple_ones():
    rows = sb.checkup("baseline/window-12", tiers="general").table.set_index("question")
    assert rows.loc[["tracking", "horizon", "trust"], "simple"].all() and rows.loc["trust", "value"] == 8


def test_any_budget_gives_a_page_and_a_larger_one_goes_on_from_there(cli):
    with StandIn(Script(fading(60))) as first, StandIn(Script(fading(20, seed=1))) as second:
        flags = ["checkup", "server/tiny", "server/tiny", "--base-url", first.url, "--other-base-url", second.url]
        flags += [
            "--other-variant",
            "q4",
            "--price",
            "2,10",
            "--other-price",
            "1,5",
            "--max-output-tokens",
            300,
            "--yes",
        ]

        def billed():
            calls = [
                (call, price)
                for server, price in ((first, 2), (second, 1))
                for call in server.calls
                for price in [price]
            ]
            return (
                sum(
                    price * (estimate_tokens("\n\n".join(text for _, text in call.messages)) + 5 * 30)
                    for call, price in calls
                )
                / 1e6
            )

        assert "could cost" in cli(*flags, "--budget", 0.0001).err and not first.calls
        for budget in (0.05, 0.3):
            result = cli(*flags, "--budget", budget)
            assert result.code == 0 and 0.7 * budget < billed() <= budget
            with Store() as store:
                assert [run.account.dollars for run in store.runs()] == [pytest.approx(billed())]
            assert f"Spent: {dollars(billed())}," in Path("checkup.html").read_text()
            assert "To finish would take roughly" in Path("checkup.html").read_text()
        assert "A right answer costs $" in result.err
        assert "server/tiny · q4" in result.err and "· address" not in result.err
        unpriced = [flag for flag in flags if flag not in ("--other-price", "1,5")]
        assert "--other-price 2,10" in cli(*unpriced, "--budget", 1).err
        for server in (first, second):
            assert len({str(call.body) for call in server.calls}) == len(server.calls)


def test_two_namesakes_need_a_variant_and_the_users_own_file_is_kept(cli):
    assert "--other-variant" in cli("checkup", "baseline/exact", "baseline/exact").err
    Path("checkup.html").write_text("mine")
    assert "would be lost" in cli("checkup", "baseline/exact").err


def test_a_partial_check_up_of_an_earlier_release_tells_begun_from_unbegun():
    found = recorded_finding("checkup-3b-own-way")
    answers = found.table.drop_duplicates("question").set_index("question")["answer"]
    assert "too few replies" in answers["horizon"] and "did not reach" in answers["remedy"]
    assert "18 of 28" in answers["choice"] and "Which is better?" not in found.missing


@pytest.mark.parametrize("turns", [4, 23])
def test_conversations_that_leave_no_room_for_the_shortest_problems_are_checked_too(turns):
    found = sb.checkup(
        "baseline/window-8", "baseline/window-12", tiers="aperiodic", formats="python", turns=turns, max_length=70
    )
    assert found.status == "finished"


def test_values_that_never_change_earn_no_trust():
    assert "only values that never change" in sb.checkup("baseline/exact", tiers="r-trivial", max_length=16).verdict
