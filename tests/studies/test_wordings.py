"""The test of wordings, its slides, and wordings made from a form."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import statebench_core as sb
from statebench_core.formats.loading import format_from_text
from statebench_core.formats.own_wording import READY_DOMAINS, own_wordings
from statebench_core.formats.writing import file_text
from statebench_core.teaching.recorded import DEMO_RUN, recorded_finding
from statebench_core.views.downloads import svg_png
from statebench_core.views.slides.deck import slides_of
from tests.planted import troubled, wrong_when

pytestmark = pytest.mark.slow

TICKETS = READY_DOMAINS["Support tickets"]


def worse_as_a_spreadsheet(trace, format, rng):
    return rng.random() > (0.9 if format.name == "spreadsheet" else 0.99) ** trace.length


def words_of(slide):
    return " ".join(ElementTree.fromstring(slide.svg).itertext())


def test_a_gap_is_found_by_a_search_and_tested_on_other_problems():
    found = sb.wordings(wrong_when(worse_as_a_spreadsheet), version="1", out="slides.html")
    first, second = found.table[["format", "accuracy", "gap", "low", "high"]].itertuples(index=False)
    assert (first.format, first.gap, second.format) == ("python", 0, "spreadsheet") and second.high < 0
    assert second.gap == pytest.approx(second.accuracy - first.accuracy)
    lengths = found.evidence.frame.groupby("problem_id")["length"].nunique()
    assert (lengths == 1).sum() >= found.widest.pairs and (lengths > 1).any()

    example = found.example
    assert (example.better.outcome, example.worse.outcome, example.better.format.name) == ("correct", "wrong", "python")
    for slide in slides_of(found):
        assert all(f"{side.right} of {found.widest.pairs}" in words_of(slide) for side in found.widest.ranked)
        assert "function/quirky, asked in chat, 20" in words_of(slide)
    page = Path("slides.html").read_text()
    assert page.count("<section") == len(slides_of(found)) and not re.search("(src|href)=", page)


@pytest.mark.parametrize(("model", "said"), [("baseline/exact", "always right"), ("baseline/random", "always wrong")])
def test_a_model_at_the_ceiling_or_the_floor_is_not_called_indifferent(cli, model, said):
    finished = cli("wordings", model, "--max-length", 16, "--json")
    assert f"was {said} in both wordings" in finished.err
    assert [json.loads(line)["format"] for line in finished.out.splitlines()] == ["python", "spreadsheet"]


def test_users_words_stay_text_and_a_rewording_gets_its_slide(monkeypatch):
    domain = replace(TICKETS, second="<b>{value}</b> & co take {thing}.", rewording="Give {thing} to {value}.")
    troubled(monkeypatch, lambda name, request, rng: "refused" if "<b>" in request.text else "correct")
    found = sb.wordings("baseline/exact", formats=own_wordings(domain).formats, max_length=2, out="slides.html")
    slides = slides_of(found)
    assert "refusals" in found.sentence and slides[-1].name == "The rewording"
    assert "<b>" not in Path("slides.html").read_text() and any("<b>" in words_of(slide) for slide in slides)
    assert svg_png(slides[0].svg).startswith(b"\x89PNG")


def test_the_recorded_demo_says_the_same_on_its_slides_and_at_the_terminal(cli):
    found = recorded_finding(DEMO_RUN)
    assert found.answer in cli("results", "--samples", "--run", DEMO_RUN).err
    assert found.widest.conclusion in words_of(slides_of(found)[1])
    assert {format.constant for format in found.formats} == {"Type {value} into {target}.", "Set {target} to {value}."}


@pytest.mark.parametrize("name", list(READY_DOMAINS)[:-1])
def test_a_ready_domain_saves_as_ordinary_files_and_sizes_follow_its_lists(name):
    own = own_wordings(
        replace(READY_DOMAINS[name], copy="{thing} follows {other}.", sum="Push {thing} on by {amount}.")
    )
    assert [format_from_text(file_text(format)) for format in own.formats] == own.formats
    grid = sb.Grid(simple=True, tiers=own.tiers, formats=own.formats, variables=4, values=own.values, problems=1)
    assert set(sb.run("baseline/exact", grid)["outcome"]) == {"correct"} and len(own.tiers) == 4


def test_three_things_and_three_names_are_enough():
    own = own_wordings(replace(TICKETS, things="the bug; the outage\nthe refund,", values="Zoë, Bo, Al"))
    found = sb.wordings("baseline/last-write", formats=own.formats, values=own.values, max_length=4)
    assert set(found.evidence.frame["variables"]) == {3}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"first": "Assign it to {value}."}, "“First wording” needs the blanks {thing} and {value}"),
        ({"second": "{thing}{value}"}, "“Second wording” has two blanks that touch"),
        ({"second": TICKETS.first}, "the same sentence"),
        ({"things": "one"}, "Under “Things”, list 2 to"),
        ({"things": "a, A"}, "“Things” has 'a' more than once"),
        ({"values": "9 to 3"}, "the lower end first"),
        ({"values": "Ana, ticket A"}, "also names a thing"),
        ({"things": "1, 2, 3", "values": "0-9"}, "Add a word"),
    ],
)
def test_a_form_that_cannot_be_read_back_says_what_to_change(change, message):
    with pytest.raises(sb.WorkbenchError, match=re.escape(message)):
        own_wordings(replace(TICKETS, **change))
