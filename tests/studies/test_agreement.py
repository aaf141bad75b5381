"""A finding's sentence, table, chart, page, links, JSON and exit status agree, wherever it is read."""

import json
from html import unescape
from random import Random

import pytest

import statebench_core as sb
from statebench_core.analysis.paired.gap import BETTER, EXPLAINED, WORSE
from statebench_core.studies.finding import GapFinding
from tests.helpers import page_text
from tests.planted import troubled

pytestmark = pytest.mark.slow

TROUBLES = ("cut-off", "refused", "error")
GRID = {"tiers": "aperiodic", "lengths": 16, "problems": 24}
# Each study's function, its keywords, and the words of its command.
STUDIES = {
    "wordings": (lambda: sb.wordings("baseline/exact", max_length=4), "--max-length 4"),
    "remedies": (
        lambda: sb.remedies("baseline/exact", sb.Grid(sealed=True, **GRID), remedies=["check", "system"]),
        "--tiers aperiodic --lengths 16 --problems 24 --remedies check,system",
    ),
    "checkup": (
        lambda: sb.checkup("baseline/exact", "baseline/random", tiers="aperiodic", max_length=16),
        "baseline/random --tiers aperiodic --max-length 16",
    ),
}


def plant(monkeypatch, seed):
    """Each model, wording and remedy gets an accuracy of its own, and some get a trouble too."""

    def outcome(name, request, rng):
        side = Random(f"{seed} {name} {request.format.name} {bool(request.system)} {'Check each' in request.text}")
        accuracy, trouble, share = (
            side.choice([0.2, 0.6, 0.95, 1]),
            side.choice(TROUBLES),
            side.choice([0, 0, 0.1, 0.7]),
        )
        return trouble if rng.random() < share else "correct" if rng.random() < accuracy else "wrong"

    troubled(monkeypatch, outcome)


def check_gaps(finding):
    """Against counts made afresh from the table, and against the chart's own rows."""
    [drawn] = finding.chart().to_dict()["datasets"].values() if finding.evidence.frame["scored"].any() else [[]]
    rows = finding.table.set_index(finding.table.columns[0])
    for gap in finding.gaps:
        row = rows.loc[gap.side.name]
        assert (row["right"], row["scored"], row["verdict"]) == (gap.side.right, gap.pairs, gap.verdict)
        leaves_out_zero = row["low"] > 0 or row["high"] < 0
        assert (row["verdict"] in (BETTER, WORSE)) == (leaves_out_zero and not row["cause"])
        assert ("too large to be luck" in gap.headline) == (row["verdict"] in (BETTER, WORSE))
        for mark in (mark for mark in drawn if mark["label"] == gap.side.name):
            assert mark["note"] == f"{gap.side.right:,} of {gap.pairs:,}"
            if row["verdict"] != EXPLAINED and mark["low"] is not None:
                assert (not mark["low"] <= mark["reference"] <= mark["high"]) == leaves_out_zero
    assert finding.widest.headline in finding.sentence


@pytest.mark.filterwarnings("ignore:.*not scored")
@pytest.mark.parametrize(
    ("study", "seed"), [(study, seed) for study in STUDIES for seed in range(2 if study == "checkup" else 4)]
)
def test_every_view_of_a_finding_says_the_same(study, seed, monkeypatch, cli, open_page, tmp_path):
    plant(monkeypatch, seed)
    function, words = STUDIES[study]
    found = function()
    run_id = found.evidence.run.run_id

    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("STATEBENCH_HOME", str(tmp_path / "terminal"))
        finished = cli(study, "baseline/exact", *words.split(), "--json")
    assert found.answer in finished.err
    assert list(map(json.loads, finished.out.splitlines())) == json.loads(
        found.table.to_json(orient="records", double_precision=15)
    )
    assert finished.code == int((found.evidence.frame["outcome"] == "error").any())
    assert sb.finding(run_id).answer == found.answer

    app = open_page("curves", show=run_id)
    sentences = [answer.answer for answer in found.answers] if found.parts else found.answer.splitlines()
    for shown in (page_text(app), found._repr_html_()):
        assert [sentence for sentence in sentences if sentence not in unescape(shown)] == []
    for part in found.parts.values() or [found]:
        if isinstance(part, GapFinding) and part.widest.pairs:
            check_gaps(part)

    links = [button for button in app.button if button.label == "Open"]
    assert [button.key for button in links] == list(found.parts)
    for name in [name for name, part in found.parts.items() if isinstance(part, GapFinding)][:2]:
        opened = open_page("curves", show=run_id, part=name)
        row = found.table.set_index("part").loc[name]
        assert found.parts[name].widest.pairs == row["problems"]
        assert found.parts[name].answer in unescape(page_text(opened)) and found.parts[name].answer in row["answer"]
