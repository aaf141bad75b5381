"""Slip rates and estimates, on planted models."""

import math

import pytest

import statebench_core as sb
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching.logged import exercises
from tests.helpers import page_text
from tests.models.stand_in import Script
from tests.planted import fading, slipping


def grid(**settings):
    return sb.Grid(
        **{"tiers": "general", "formats": "python", "lengths": 64, "problems": 30, "sealed": True} | settings
    )


def rows(finding):
    return finding.table.set_index("kind")


def test_the_planted_rate_is_found_and_its_estimate_agrees_with_a_search():
    model = slipping(0.02)
    found = sb.slips(model, grid(), version="1")
    copy, overall = rows(found).loc["copy"], rows(found).loc["all"]
    assert copy["low"] < 0.02 < copy["high"] < 0.04
    assert (rows(found).loc["constant", "slips"], overall["read"], overall["lost_place"]) == (0, 1, 0)
    measured = sb.horizon(model, version="1", tiers="general", formats="python").table.iloc[0]
    assert measured["low"] / 1.3 < overall["predicted_horizon"] < measured["high"] * 1.3
    assert overall["trusted_length"] < overall["predicted_horizon"] / 5
    assert "Estimated lengths" in found.sentence and "too kind" not in found.sentence
    assert "strokeDash" in found.chart().to_json()


def test_with_no_slip_there_is_a_bound_and_overwritten_values_have_no_horizon():
    table = sb.slips(slipping(0), grid(tiers=["general", "aperiodic"]), version="1").table.query("kind == 'all'")
    general, aperiodic = (table[table["tier"] == tier].iloc[0] for tier in ("general", "aperiodic"))
    assert general["is_bound"] and general["rate"] == 0 < general["high"]
    assert 64 < general["predicted_horizon"] < general["predicted_horizon_high"] == math.inf
    assert aperiodic["predicted_horizon"] == math.inf


def test_a_rate_that_grows_along_the_log_is_warned_of():
    tiring = slipping(lambda luck, format, line: 0.1 * (line > 40))
    assert "grow more frequent" in sb.slips(tiring, grid(), version="1").sentence


def test_two_formats_compare_by_slip_rate_and_a_stored_run_is_read_for_free(cli):
    model = slipping(lambda luck, format, line: 0.2 if format.name == "sql" else 0.02)
    trials = sb.run(model, grid(formats=["python", "sql"], problems=12), version="1", stepwise=True, name="logs")
    said = cli("slips", "--run", "logs").err
    assert "On the same lines" in said and "too large to be luck" in said
    assert sb.finding("logs", slips=True).sentence.strip() in said
    shown = sb.trial(trials.query("format == 'sql'")["trial_id"].iloc[0])._repr_html_()
    assert "By the log so far, it should be" in shown


def test_replies_with_no_log_give_no_rate():
    found = sb.slips("baseline/exact", grid(problems=2))
    assert math.isnan(rows(found).loc["all", "rate"]) and "could be read as a log" in found.sentence


def test_a_horizon_at_another_accuracy(cli):
    row = sb.horizon(fading(2_000), version="1", tiers="general", accuracy=0.9).table.iloc[0]
    assert row["low"] <= 2_000 * math.log(0.9, 0.5) <= row["high"]
    assert "falls to 90%" in cli("scorecard", "--accuracy", 0.9).err
    with pytest.raises(sb.WorkbenchError, match="Accuracy must be"):
        sb.scorecard(sb.results(), accuracy=95)


def test_learn_asks_where_a_real_model_first_slipped(open_page):
    line = log_of(exercises()[0]).slips[0].line + 1
    wrong, right = (open_page("learn", part="extras", step="slip", slip_line=str(guess)) for guess in (line - 1, line))
    assert "Look further down" in wrong.warning[-1].value and "By the log so far" not in page_text(wrong)
    assert right.success[-1].value.startswith("Yes") and "By the log so far" in page_text(right)


def test_a_log_that_is_all_in_the_reasoning_is_named_as_the_cause(server):
    [prompt] = problems = grid(problems=1, lengths=16)
    log, _, answer = slipping(0)(f"{prompt.text()} give a log").rpartition("\n")
    server.default = Script(answer, reasoning=log)
    assert "The log is in the model's reasoning" in sb.slips("server/tiny", problems, base_url=server.url).sentence
