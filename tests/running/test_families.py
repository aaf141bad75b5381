"""`run` and the studies default to different families, and say so."""

import pytest

import statebench_core as sb


def test_every_plan_names_its_family(cli):
    assert "Family: Ai2's" in cli("run", "baseline/exact", "--dry-run").out
    for study in ("horizon", "slips", "checkup"):
        assert "Family: sealed" in cli(study, "baseline/exact", "--dry-run").out


def test_a_comparison_across_families_names_the_flag():
    sb.run("baseline/exact", sb.Grid(tiers="general", lengths=16, problems=2))
    sb.horizon("baseline/random", tiers="general")
    with pytest.raises(sb.WorkbenchError, match="give `run` --sealed"):
        sb.compare(sb.results(), by="model")


@pytest.mark.slow
def test_a_report_of_ones_own_runs_leaves_out_ai2s_figures():
    sb.run("baseline/exact", sb.Grid(tiers="general", lengths=16, problems=2))
    assert "Reported by Ai2" not in sb.report("own.html").read_text()
