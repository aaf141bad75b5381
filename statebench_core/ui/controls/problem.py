"""The sidebar that chooses a problem. Its choices are shared by pages and live in the URL."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from statebench_core.datasets.ai2 import test_set
from statebench_core.errors import WorkbenchError
from statebench_core.formats.fitting import MAX_FIT_TOKENS, fit_length
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.problems.family import FILLER_LEVELS, MAX_FILLER, Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_SEED, MAX_VALUES, MAX_VARIABLES, MIN_LENGTH, Spec
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.settings import offered
from statebench_core.ui.controls.settings import setting_control
from statebench_core.ui.shell.remembering import shared
from statebench_core.ui.shell.workspace import formats_on_offer, longest_length

_GENERATED, _PUBLISHED = "Generated", "Ai2's test set"


@dataclass(frozen=True)
class Choice:
    spec: Spec
    format: Format

    def prompt(self) -> Prompt:
        if self.spec.length > longest_length():
            raise WorkbenchError(f"This demo shows lengths up to {longest_length():,}. Choose another problem.")
        return render(make_problem(self.spec), self.format)


def format_control(label: str = "Format", default: str = "integer-code", **options: Any) -> Format:
    formats = formats_on_offer()
    name = st.selectbox(label, list(formats), list(formats).index(default), **options)
    return formats.get(name, formats[default])


def problem_controls(sweeping: bool = False) -> Choice:
    """While `sweeping`, only what all the problems of a grid have in common is asked here."""
    with st.sidebar:
        is_published = (
            st.segmented_control(
                "Problem",
                [_GENERATED, _PUBLISHED],
                default=_GENERATED,
                required=True,
                width="stretch",
                **shared("source"),
            )
            == _PUBLISHED
        )
        tier, format = "solvable", formats_on_offer()["integer-code"]
        if not sweeping:
            tier = st.selectbox("Tier", TIERS, TIERS.index("general"), **shared("tier"))
            st.caption(TIER_RULES.get(tier, ""))
            format = format_control(**shared("format"))
        spec = _published_spec(sweeping) if is_published else _generated_spec(sweeping)
        choice = Choice(replace(spec, tier=tier), format)
        if not (sweeping or is_published):
            _fit_control(choice)
    return choice


def choose_problem(tier: str, variables: int, values: int) -> None:
    """For a button's callback: widgets that are already drawn cannot be set."""
    st.session_state.update(source=_GENERATED, tier=tier, variables=variables, values=values)


def _generated_spec(sweeping: bool) -> Spec:
    variables, length, index = Spec.variables, Spec.length, 0
    left, right = st.columns(2)
    if not sweeping:
        variables = left.number_input("Variables", 2, MAX_VARIABLES, variables, **shared("variables"))
        length = right.number_input(
            "Length",
            MIN_LENGTH,
            longest_length(),
            length,
            help="Assignments after the initial ones.",
            **shared("length"),
        )
    values = left.number_input("Values", 2, MAX_VALUES, Spec.values, **shared("values"))
    seed = right.number_input("Seed", 0, MAX_SEED, Spec.seed, **shared("seed"))
    if not sweeping:
        index = st.number_input(
            "Problem number", 0, MAX_SEED, 0, help="Its place among this seed's problems.", **shared("index")
        )
    filler = st.slider(
        "Filler share", 0.0, MAX_FILLER, 0.0, 0.05, help="Lines that change nothing.", **shared("filler")
    )
    level = (
        st.segmented_control(
            "Filler level", FILLER_LEVELS, default="easy", required=True, width="stretch", **shared("level")
        )
        if filler
        else None
    )
    others = [field for field in offered(Family) if not field.name.startswith("filler")]
    kind = {field.name: setting_control(field, **shared(field.name)) for field in others}
    family = Family(filler=round(filler, 6), filler_level=level, **kind)
    return Spec("general", variables, length, values, seed, index, family)


def _published_spec(sweeping: bool) -> Spec:
    names = {name: condition for condition, name in test_set.CONDITIONS.items()}
    condition = names[st.selectbox("Condition", list(names), 1, **shared("condition"))]
    st.session_state.published_condition = condition
    variables, sample = 4, 1
    if not sweeping:
        variables = st.selectbox("Variables", test_set.VARIABLE_COUNTS, 1, **shared("published-variables"))
        sample = st.number_input("Sample", 0, test_set.SAMPLES - 1, sample, **shared("sample"))
    spec = test_set.published_sources(condition, variables)[sample].spec
    about = "" if sweeping else f"Length {spec.length:,}, filler {spec.family.filler:.0%}, id `{spec.problem_id}`. "
    st.caption(f"{about}The traces are Ai2's; the wording and options are ours.")
    return spec


def _fit_control(choice: Choice) -> None:
    def fit() -> None:
        try:
            st.session_state.length = fit_length(
                choice.spec, choice.format, st.session_state.fit_tokens, longest=longest_length()
            )
        except WorkbenchError as error:
            st.session_state.fit_error = str(error)

    with st.expander("Fit to a number of tokens"):
        st.number_input("Tokens (estimate)", 1, MAX_FIT_TOKENS, 4_096, 1_024, key="fit_tokens")
        st.button("Set the length", on_click=fit)
        if error := st.session_state.pop("fit_error", ""):
            st.text(error)
