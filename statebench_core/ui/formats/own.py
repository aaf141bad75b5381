"""The test of wordings for one's own model, in one's own sentences or in formats that exist."""

from dataclasses import fields
from typing import Any

import streamlit as st

from statebench_core.formats import own_wording
from statebench_core.formats.format import Format
from statebench_core.formats.own_wording import READY_DOMAINS, Domain, own_wordings
from statebench_core.formats.prompt import render
from statebench_core.formats.writing import file_text, renamed
from statebench_core.poking.pokes import USUAL_SETTINGS
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_SEED, Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.studies.wordings.study import Wordings
from statebench_core.ui.controls.grid import formats_control
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.formats.editor import format_editor
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.own_formats import save_format
from statebench_core.ui.shell.page import Unfinished
from statebench_core.ui.shell.saving import save_button
from statebench_core.ui.shell.workspace import longest_length
from statebench_core.views.html.markup import stack, tag
from statebench_core.views.html.problem import text_block
from statebench_core.views.plain_words import TIER_NAMES, TIERS_HELP

_EXISTING = "Formats that exist"
_KEYS = {field.name: f"own_{field.name}" for field in fields(Domain)}
_PREVIEWED_CHANGES = 2


def _domain_form(start: Domain) -> Domain:
    def box(name: str, label: str, example: str, help: str) -> str:
        usual = getattr(start, name)
        options: dict[str, Any] = {"widget": st.text_input, "placeholder": example, "help": help, "max_chars": 20_000}
        return bound.kept_text(label, usual, key=_KEYS[name], kind="wording", **options)

    first, second, third = own_wording.WORDINGS
    blanks = "One change, with {thing} and {value} where they go."
    typed = {
        "things": box(
            "things", own_wording.THINGS, "ticket A, ticket B, ticket C", "What changes. Up to four are used."
        ),
        "values": box(
            "values", own_wording.VALUES, "Ana, Ben, Chen, or 1 to 50", "A list of names, or a range of numbers."
        ),
        "first": box("first", first, "Assign {thing} to {value}.", blanks),
        "second": box("second", second, "{value} takes over {thing}.", blanks),
    }
    with st.expander("More sentences: the answer, a rewording, copies and sums"):
        typed["answer"] = box("answer", own_wording.ANSWER, Domain.answer, "How a final value is stated.")
        typed["rewording"] = box("rewording", third, "", "A repair of the second wording, to see what it wins back.")
        typed["copy"] = box(
            "copy", own_wording.COPY, "Give {thing} to whoever has {other}.", "It adds the tier of copies."
        )
        typed["sum"] = box("sum", own_wording.SUM, "Add {amount} to {thing}.", "It adds the tier of sums.")
    return Domain(**typed)


def _preview(study: Wordings) -> None:
    grid = (study.simple_grid or study.grid).changed(lengths=_PREVIEWED_CHANGES)
    problem = make_problem(grid.spec(grid.tiers[0], grid.variables[0], _PREVIEWED_CHANGES, 0))
    prompts = (render(problem, format) for format in grid.formats[:3])
    cards = (stack(tag("b", each.format.name), text_block(f"{each.prefix} {each.completion}")) for each in prompts)
    show(stack(*cards, css="slide"))


def _saving_controls(formats: list[Format]) -> None:
    with st.popover("Keep these wordings", icon=":material/save:"):
        name = st.text_input("Name", "my wording", max_chars=30).strip()
        texts = {
            f"{name} {number}": renamed(file_text(each) or "", f"{name} {number}")
            for number, each in enumerate(formats, 1)
        }
        if st.button("Offer them on every page"):
            for text in texts.values():
                save_format(text)
            st.success(plain(f"Saved. Every Format control offers “{name} 1 (yours)” and the others."))
        for number, text in enumerate(texts.values(), 1):
            save_button(f"Format file {number}", text.encode, f"wording-{number}.toml", "application/toml")


def _tier_control(tiers: list[str]) -> str:
    labels = {tier: TIER_NAMES[tier] for tier in TIERS if tier in tiers}
    # A tier whose sentence has been removed gives way to the usual one.
    aliases = dict.fromkeys(TIERS, "aperiodic")
    return bound.select(
        "The values are", labels, "aperiodic", key="wordings_tier", aliases=aliases, help=TIERS_HELP, width=200
    )


def own_wording_panel() -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        start = bound.select(
            "Start from", [*READY_DOMAINS, _EXISTING], key="domain", resets=list(_KEYS.values()), width=260
        )
    options: dict[str, Any] = {}
    if start == _EXISTING:
        with row:
            formats, tier = formats_control(["python", "spreadsheet"], "wordings_formats"), _tier_control(list(TIERS))
        if bound.toggle("Add a format file of my own", key="editing"):
            formats.append(format_editor(Spec(tier, 4, 8)))
    else:
        form, preview = st.columns([2, 3])
        with form, st.container(gap="xsmall"):
            domain = _domain_form(READY_DOMAINS[start])
        if not all(map(str.strip, (domain.things, domain.values, domain.first, domain.second))):
            raise Unfinished("Fill in the four boxes. In a wording, write {thing} and {value} where they go.")
        own = own_wordings(domain)
        with row:
            formats, tier, options["values"] = own.formats, _tier_control(own.tiers), own.values
            _saving_controls(formats)
        with preview:
            _preview(Wordings(formats=formats, tiers=tier, **options))

    def own_settings() -> None:
        usual = min(Wordings.max_length, longest_length())
        options["max_length"] = bound.number("Longest length", 1, longest_length(), usual, key="wordings_max_length")
        options["seed"] = bound.number("Seed", 0, MAX_SEED, 0, key="wordings_seed")

    orders = model_controls(USUAL_SETTINGS["mode"], USUAL_SETTINGS, more_settings=own_settings)
    run_panel(
        "wordings", orders, Wordings(formats=formats, tiers=tier, **options), label="Make the slides", with_check=False
    )
