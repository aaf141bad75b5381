import json
from random import Random

import pytest

import statebench_core as sb
from statebench_core.running.run_settings import RunSettings
from statebench_core.studies.horizon.study import Horizon
from tests.models.asking import start_run
from tests.models.stand_in import Script, right_answer

VERDICT = ["tier", "status", "horizon", "low", "high", "calls"]
WRONG = "ANSWER: A = 0; B = 0; C = 0; D = 0; E = 0; TMP = 1"


def length_of(prompt):
    return prompt.count("<-") - 6


def fading(prompt):
    """Right half the time at length 50, and always the same on one prompt."""
    return right_answer(prompt) if Random(prompt).random() < 1 / (1 + (length_of(prompt) / 50) ** 4) else WRONG


@pytest.fixture
def paid(server):
    """A call costs about a cent, and its ceiling is ten times that."""
    server.default = Script(fading, output_tokens=1_000)
    # The variant spares a resumed search the check that the server is unchanged, which has tests of its own.
    settings = {"base_url": server.url, "price": (2, 10), "max_output_tokens": 10_000, "variant": "same"}
    return lambda **more: sb.horizon("server/tiny", **{"tiers": ["aperiodic", "general"]} | settings | more)


@pytest.mark.parametrize(("baseline", "solved"), [("first-write", 1), ("last-write", 2), ("accumulate", 3)])
@pytest.mark.slow
def test_each_baseline_is_beyond_the_limit_on_its_own_tiers_and_below_on_the_rest(baseline, solved):
    found = sb.horizon(f"baseline/{baseline}", max_length=100)
    beyond, below = found.table[:solved], found.table[solved:]
    assert beyond[["status", "low", "limit"]].to_numpy().tolist() == [["beyond", 100, "max-length"]] * solved
    assert below[["status", "high", "simple"]].to_numpy().tolist() == [["below", 1, True]] * (4 - solved)
    assert found.table["horizon"].isna().all()
    assert "--max-length" in found.sentence
    assert not beyond["simple"].any() and (sb.results()["sealed"] != sb.results()["simple"]).all()


@pytest.mark.parametrize("mode", ["generate", "choice"])
@pytest.mark.slow
def test_a_window_has_the_horizon_of_its_size(mode):
    row = sb.horizon("baseline/window-110", tiers="general", mode=mode).table.iloc[0]
    assert row["low"] <= 104 <= row["high"] <= 2 * row["low"]
    assert sb.results()["length"].max() < 1_000


def test_guessing_is_below_any_length_although_it_is_sometimes_right():
    assert sb.horizon("baseline/random", tiers="general", mode="choice").table["status"].item() == "below"


@pytest.mark.slow
def test_its_trials_are_those_of_a_grid_and_the_scorecard_agrees():
    found = sb.horizon(fading, version="1", tiers="general", seed=3)
    assert found.table["low"].item() <= 50 <= found.table["high"].item()
    assert sb.scorecard(sb.results()).table[VERDICT].equals(found.table[VERDICT])
    grid = sb.Grid(tiers="general", lengths=16, problems=4, seed=3, sealed=True)
    assert sb.plan(fading, grid, version="1").cached == 4


@pytest.mark.slow
def test_the_budget_covers_the_whole_search_and_a_larger_one_goes_on(paid, server, tmp_path):
    first = paid(budget=0.5)
    calls = len(server.calls)
    assert set(first.table["limit"]) == {"budget"}
    # Most of the budget is used, and the tiers have had about the same.
    assert 0.8 * 0.5 < first.table["cost"].sum() <= 0.5
    assert first.table["cost"].max() - first.table["cost"].min() < 0.05
    assert paid(budget=0.5).table.equals(first.table)
    assert paid(budget=0.01).table.equals(first.table)
    assert len(server.calls) == calls

    assert 0.8 * 0.7 < paid(budget=0.7).table["cost"].sum() <= 0.7
    whole = paid(budget=10)
    assert len(server.calls) == whole.table["calls"].sum() == len(sb.results())
    assert len(sb.runs()) == 1
    assert (whole.table["high"] <= 2 * whole.table["low"]).all()
    in_one_go = paid(budget=10, store=tmp_path / "other.sqlite", concurrency=1, price=(1, 1))
    assert in_one_go.table[VERDICT].equals(whole.table[VERDICT])


@pytest.mark.slow
def test_attempts_that_gave_nothing_and_replies_with_no_bill_use_up_the_budget_too(paid, server):
    server.queue(Script(ending="cut"), Script(fading, input_tokens=0))
    paid(budget=0.4, concurrency=1)
    calls = len(server.calls)
    # Each of the first two is charged at its ceiling of ten cents. That leaves room for at most 20 calls of a cent.
    assert calls <= 2 + 20
    paid(budget=0.4)
    assert len(server.calls) == calls


def test_a_budget_too_small_for_one_call_says_so(paid, server):
    with pytest.raises(sb.WorkbenchError, match=r"could cost \$0.10.*--max-output-tokens"):
        paid(budget=0.0005)
    assert not server.calls


@pytest.mark.slow
def test_a_search_stopped_within_a_round_resumes_to_the_same_end(paid, server, store, tmp_path):
    settings = RunSettings(base_url=server.url, max_output_tokens=10_000, concurrency=1, variant="same")

    def stopping(prompt):
        if len(server.calls) == 6:
            job.stop()
        return fading(prompt)

    server.default = Script(stopping, output_tokens=1_000)
    job = start_run("server/tiny", Horizon(tiers="general"), store, settings)
    assert job.wait().done in (5, 6)
    resumed = paid(tiers="general", price=None).table
    assert len(server.calls) - resumed["calls"].item() == 6 - job.done
    assert resumed.equals(paid(tiers="general", price=None, store=tmp_path / "other.sqlite").table)


@pytest.mark.slow
def test_the_window_is_named_as_the_limit(paid, server):
    server.default, server.window = Script(), 2_000
    with pytest.warns(UserWarning, match="not scored"):
        found = paid(tiers="general", max_output_tokens=500, budget=1)
    trials = sb.results()
    longest = trials["length"][trials["scored"]].max()
    assert found.table[["status", "low", "limit"]].to_numpy().tolist() == [["beyond", longest, "window"]]
    assert trials["length"][~trials["scored"]].min() < 1.5 * longest


@pytest.mark.slow
def test_cut_off_replies_are_blamed_on_the_output_cap(paid, server):
    server.default = Script(ending="cap")
    server.queue(*[Script()] * 8)
    found = paid(tiers="general", budget=5)
    assert found.table[["status", "limit"]].to_numpy().tolist() == [["found", "output cap"]]
    assert "the output cap is the limit, and not the model's tracking" in found.sentence


@pytest.mark.slow
@pytest.mark.parametrize(("fails_over", "status"), [(40, "beyond"), (0, "too few")])
def test_failed_calls_are_not_taken_for_wrong_answers(fails_over, status):
    def fragile(prompt):
        if length_of(prompt) > fails_over:
            raise TimeoutError
        return right_answer(prompt)

    with pytest.warns(UserWarning, match="not scored"):
        found = sb.horizon(fragile, version="1", tiers="general")
    assert found.table[["status", "limit"]].to_numpy().tolist() == [[status, "errors"]]
    assert found.table["unscored"].item() <= 16
    assert "calls failed" in found._repr_html_()


@pytest.mark.slow
def test_it_takes_a_protocol_and_the_problem_flags(cli):
    flags = ("--tiers", "general", "--formats", "python,spreadsheet", "--max-length", 30, "--json")
    finished = cli("horizon", "baseline/exact", *flags, "--no-sealed", "--turns", 5, "--filler", 0.2, "--repeats", 2)
    rows = list(map(json.loads, finished.out.splitlines()))
    assert [(row["format"], row["status"], row["low"]) for row in rows] == [
        ("python", "beyond", 30),
        ("spreadsheet", "beyond", 30),
    ]
    trials = sb.results()
    assert (set(trials["sealed"]), set(trials["turns"]), trials["length"].min()) == ({False}, {5}, 12)
    assert sum(row["calls"] for row in rows) == 5 * len(trials)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--max-length", 8), "16"),
        (("--variables", "5,8"), "one number of variables"),
        (("--variables", 2), "too small to seal"),
        (("--sealed", "--no-sealed"), "exclude each other"),
        (("--turns", 50, "--max-length", 20), "Raise --max-length"),
    ],
)
def test_a_search_that_cannot_be_is_refused(cli, flags, cause):
    finished = cli("horizon", "baseline/exact", *flags)
    assert finished.code == 2
    assert cause in finished.err


@pytest.mark.slow
def test_a_paid_search_waits_for_consent_and_ends_well_at_its_budget(cli, server):
    command = ("horizon", "server/tiny", "--base-url", server.url, "--price", "2,10", "--max-output-tokens", 100)
    assert "nothing limits what the later rounds cost" in cli(*command, "--dry-run").out
    assert (cli(*command, "--budget", 0.01).code, server.calls) == (2, [])
    finished = cli(*command, "--budget", 0.01, "--yes")
    assert finished.code == 0
    assert "A larger budget goes on from here" in finished.err
    assert len(finished.out.splitlines()) == 1 + len(sb.TIERS)


@pytest.mark.slow
def test_a_format_that_grows_to_take_newcomers_keeps_its_curve():
    table = sb.horizon("baseline/exact", tiers="general", newcomers=30, max_length=400).table
    assert table[["format", "status", "low", "variables"]].to_numpy().tolist() == [["integer-code", "beyond", 400, 5]]
