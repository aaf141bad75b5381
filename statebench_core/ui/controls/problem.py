"""The sidebar that chooses a problem. Its choices are shared by pages and live in the URL."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from statebench_core.datasets.ai2 import test_set
from statebench_core.errors import WorkbenchError
from statebench_core.formats.fitting import MAX_FIT_TOKENS, fit_length
from statebench_core.formats.format import Format
from statebench_core.formats.grid import values_for
from statebench_core.formats.prompt import Prompt, render
from statebench_core.problems.family import FILLER_LEVELS, MAX_FILLER, Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_SEED, MAX_VALUES, MAX_VARIABLES, MIN_LENGTH, Spec
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.settings import offered
from statebench_core.ui.controls.settings import setting_control
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.own_formats import format_by_id, format_labels
from statebench_core.ui.shell.workspace import longest_length

_GENERATED, _PUBLISHED = "Generated", "Ai2's test set"
_FAMILIES = {
    "published": ("As published by Ai2", "To compare with their paper. Tricks that track nothing solve three tiers."),
    "strict": ("Ai2's, with random sums", "The same, but sums cannot be read off the last lines."),
    "sealed": ("Sealed", "Built so that no such trick works. From length 16 and 4 variables."),
    "simple": ("Simple", "One change on each line, from a single change up."),
}


@dataclass(frozen=True)
class Choice:
    spec: Spec
    format: Format
    condition: int | None = None
    """Which of the conditions of Ai2's test set, if the problem is one of theirs."""

    def prompt(self) -> Prompt:
        if self.spec.length > longest_length():
            raise WorkbenchError(f"This demo shows lengths up to {longest_length():,}. Choose another problem.")
        spec = replace(self.spec, values=values_for([self.format], self.spec.values))
        return render(make_problem(spec), self.format)


def format_control(label: str = "Format", default: str = "integer-code", **options: Any) -> Format:
    return format_by_id(bound.select(label, format_labels(), default, **options))


def problem_controls(sweeping: bool = False) -> Choice:
    """While `sweeping`, only what all the problems of a grid have in common is asked here."""
    with st.sidebar:
        is_published = bound.segments("Problem", [_GENERATED, _PUBLISHED], key="source", width="stretch") == _PUBLISHED
        tier, format = "solvable", format_by_id("integer-code")
        if not sweeping:
            tier = bound.select("Tier", TIERS, "general", key="tier")
            st.caption(TIER_RULES.get(tier, ""))
            format = format_control(key="format")
        condition = _condition_control() if is_published else None
        spec = _generated_spec(sweeping) if condition is None else _published_spec(condition, sweeping)
        choice = Choice(replace(spec, tier=tier), format, condition)
        if not (sweeping or is_published):
            _fit_control(choice)
    return choice


def further_problem_controls(tier: str, format: Format) -> Choice:
    """All that fixes a problem, for a page that has controls of its own for the tier and the format."""
    is_published = bound.segments("Problem", [_GENERATED, _PUBLISHED], key="source", width="stretch") == _PUBLISHED
    condition = _condition_control() if is_published else None
    spec = _generated_spec(sweeping=False) if condition is None else _published_spec(condition, sweeping=False)
    choice = Choice(replace(spec, tier=tier), format, condition)
    if not is_published:
        _fit_control(choice)
    return choice


def search_controls() -> Spec:
    """What all the problems of a search have in common. Unlike elsewhere, they are sealed at first."""
    with st.sidebar:
        return _generated_spec(sweeping=True, searching=True)


def _generated_spec(sweeping: bool, searching: bool = False) -> Spec:
    variables, length, index = Spec.variables, Spec.length, 0
    left, right = st.columns(2)
    if not sweeping:
        with left:
            variables = bound.number("Variables", 2, MAX_VARIABLES, variables, key="variables")
        with right:
            help = "Assignments after the initial ones."
            length = bound.number("Length", MIN_LENGTH, longest_length(), length, key="length", help=help)
    with left:
        values = bound.number("Values", 2, MAX_VALUES, Spec.values, key="values")
    with right:
        seed = bound.number("Seed", 0, MAX_SEED, Spec.seed, key="seed")
    if not sweeping:
        help = "Its place among this seed's problems."
        index = bound.number("Problem number", 0, MAX_SEED, 0, key="index", keep_default=True, help=help)
    filler = bound.slider("Filler share", 0.0, MAX_FILLER, 0.0, 0.05, key="filler", help="Lines that change nothing.")
    level = bound.segments("Filler level", FILLER_LEVELS, "easy", key="level", width="stretch") if filler else None
    family = replace(_family_controls(searching), filler=round(filler, 6), filler_level=level)
    return Spec("general", variables, length, values, seed, index, family)


def _family_controls(searching: bool) -> Family:
    names = {flag: name for flag, (name, _) in _FAMILIES.items()}
    captions = [purpose for _, purpose in _FAMILIES.values()]
    if searching:
        chosen = bound.select(
            "Kind of problem", names, "sealed", key="horizon_family", widget=st.radio, captions=captions
        )
    else:
        chosen = bound.one_flag("Kind of problem", names, key="family", captions=captions)
    fields = {field.name: field for field in offered(Family)}
    newcomers = 0 if chosen == "simple" else setting_control(fields["newcomers"])
    upfront = setting_control(fields["upfront"]) if newcomers else False
    flags: dict[str, Any] = {flag: flag == chosen for flag in ("strict", "sealed", "simple")}
    return Family(**flags, newcomers=newcomers, upfront=upfront)


def _condition_control() -> int:
    names = {name: condition for condition, name in test_set.CONDITIONS.items()}
    return names[bound.select("Condition", list(names), list(names)[1], key="condition")]


def _published_spec(condition: int, sweeping: bool) -> Spec:
    variables, sample = 4, 1
    if not sweeping:
        variables = bound.select("Variables", test_set.VARIABLE_COUNTS, variables, key="published-variables")
        sample = bound.number("Sample", 0, test_set.SAMPLES - 1, sample, key="sample")
    spec = test_set.published_sources(condition, variables)[sample].spec
    about = "" if sweeping else f"Length {spec.length:,}, filler {spec.family.filler:.0%}, id `{spec.problem_id}`. "
    st.caption(f"{about}The traces are Ai2's; the wording and options are ours.")
    return spec


def _fit_control(choice: Choice) -> None:
    def fit() -> None:
        try:
            length = fit_length(choice.spec, choice.format, st.session_state.fit_tokens, longest=longest_length())
            address().go({"length": length})
        except WorkbenchError as error:
            st.session_state.fit_error = str(error)

    with st.expander("Fit to a number of tokens"):
        st.number_input("Tokens (estimate)", 1, MAX_FIT_TOKENS, 4_096, 1_024, key="fit_tokens")
        st.button("Set the length", on_click=fit)
        if error := st.session_state.pop("fit_error", ""):
            st.text(error)
