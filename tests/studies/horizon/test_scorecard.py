import json

import pandas as pd
import pytest

import statebench_core as sb
from statebench_core.analysis.horizon.wording import scorecard_sentence
from statebench_core.analysis.ordering import natural_key
from tests.models.stand_in import Script, answer_as


def window_trials(model="baseline/window-32", **grid):
    return sb.run(model, sb.Grid(**{"tiers": "general", "lengths": [8, 16, 32, 64], "problems": 6} | grid))


def test_a_grid_gives_horizons_and_unlike_conditions_stay_apart():
    window_trials(), window_trials(variables=8), window_trials("baseline/exact"), window_trials(lengths=16, sealed=True)
    table = sb.scorecard(sb.results()).table
    assert table[["model", "variables", "status"]].to_numpy().tolist() == [
        ["baseline/exact", 5, "beyond"],
        ["baseline/window-32", 5, "found"],
        ["baseline/window-32", 8, "found"],
        ["baseline/window-32", 5, "beyond"],
    ]
    assert table["low"][1] <= 26 <= table["high"][1]
    assert "Of 4 horizons: 2 found, 2 beyond the lengths tested." in scorecard_sentence(table)


def test_repeats_do_not_narrow_an_interval():
    grid = sb.Grid(tiers="general", lengths=[8, 16, 32, 64], problems=2)
    once, often = (sb.scorecard(sb.run("baseline/window-32", grid, repeats=n)).table.iloc[0] for n in (1, 8))
    assert (once["low"], once["high"], 8 * once["calls"]) == (often["low"], often["high"], often["calls"])


def test_the_spread_is_the_longest_horizon_over_the_shortest():
    lengths = [8, 16, 32, 64, 128]
    short, long = (
        window_trials(lengths=lengths),
        window_trials("baseline/window-100", lengths=lengths, formats="python"),
    )
    exact = window_trials("baseline/exact", lengths=lengths, formats="spreadsheet")
    table = sb.scorecard(pd.concat([short, long]).assign(model="function/f")).table
    assert table["format_spread"].tolist() == [table["horizon"][1] / table["horizon"][0]] * 2
    assert not table["spread_is_a_bound"].any()
    table = sb.scorecard(pd.concat([short, exact]).assign(model="function/f")).table
    assert (table["format_spread"][0], table["spread_is_a_bound"][0]) == (128 / table["horizon"][0], True)


@pytest.mark.slow
def test_results_and_the_scorecard_say_what_was_spent(server):
    server.default = Script(answer_as("window-32"), input_tokens=1_000, output_tokens=100, reasoning_tokens=60)
    server.queue(Script(ending="cap", input_tokens=1_000, output_tokens=100, reasoning_tokens=60))
    grid = sb.Grid(tiers="general", lengths=[8, 64], problems=4)
    sb.run("server/tiny", grid, base_url=server.url, price=(2, 10), budget=5, concurrency=1, name="first")
    sb.run("server/tiny", grid, base_url=server.url, name="second")
    trials = sb.results()
    spent = trials[["input_tokens", "output_tokens", "reasoning_tokens", "cost", "run_name"]].drop_duplicates()
    assert spent.to_numpy().tolist() == [[1_000, 100, 60, 0.003, "first"]]
    assert trials["seconds"].notna().all()
    assert set(sb.results("second")["run_name"]) == {"second"}
    row = sb.scorecard(trials).table.iloc[0]
    assert (row["calls"], row["input_tokens"], row["cut_off"]) == (8, 8_000, 1 / 8)
    assert (row["cost"], row["cost_per_correct"]) == pytest.approx((0.024, 0.008))


def test_a_table_saved_before_it_had_costs_still_gives_horizons():
    older = window_trials().drop(columns=["input_tokens", "output_tokens", "reasoning_tokens", "seconds", "cost"])
    assert sb.scorecard(older).table["status"].item() == "found"


def test_a_horizon_that_a_guesser_also_reaches_is_marked():
    grid = sb.Grid(tiers="solvable", lengths=[16, 64], problems=20)
    card = sb.scorecard(sb.run("baseline/exact", grid, mode="choice"))
    assert card.table["shortcut_name"].item()
    assert "guesser" in card.sentence


def test_models_come_in_their_natural_order():
    names = ["hf/a/pythia-70m", "hf/a/pythia-410m", "hf/a/pythia-1b", "hf/a/pythia-1.4b", "hf/a/pythia-12b"]
    trials = window_trials(lengths=8, problems=1)
    models = pd.concat([trials.assign(model=name, trial_id=name) for name in sorted(names)])
    assert sb.scorecard(pd.concat([trials, models])).table["model"].tolist() == [*names, "baseline/window-32"]
    assert sorted(["step10000", "main", "step2000"], key=natural_key) == ["main", "step2000", "step10000"]


@pytest.mark.slow
def test_the_command_shows_the_recorded_runs_or_says_that_there_is_nothing(cli):
    empty = cli("scorecard", "--json")
    assert (empty.code, empty.out) == (0, "")
    assert "statebench horizon" in empty.err
    rows = list(map(json.loads, cli("scorecard", "--samples", "--json").out.splitlines()))
    last_write = [row for row in rows if row["setup"] == "last-write (algorithm)"]
    ladder = {row["tier"]: (row["status"], row["low"], row["high"]) for row in last_write}
    assert ladder["aperiodic"] == ("beyond", 64_000, None)
    assert ladder["solvable"] == ("below", None, 8)
    assert "too few" in cli("scorecard", "--samples", "--run", "formats-135m").out
