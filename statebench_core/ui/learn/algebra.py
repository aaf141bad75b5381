"""The step that computes each tier's monoid."""

import streamlit as st

from statebench_core.problems.algebra import (
    ALGEBRA_VARIABLES,
    MAX_ALGEBRA_VALUES,
    spell_word,
    transition_monoid,
)
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.teaching import remarks
from statebench_core.ui.learn.parts import formally, tier_control
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import show
from statebench_core.views.html.lessons import monoid_verdicts
from statebench_core.views.html.markup import tag


def algebra() -> None:
    st.subheader("Count what programs can do", anchor=False)
    st.markdown(
        "Many different programs have the same **effect**. List every effect that a tier's updates can add up to, and"
        " you have its *monoid*. Three questions about that list tell the tiers apart. The answers are computed as you"
        " change the sizes."
    )
    with st.container(horizontal=True, gap="large"):
        tier = tier_control("algebra_tier", TIERS[0], resets=("algebra_variables",))
        fewest, most = ALGEBRA_VARIABLES[tier]
        usual = 5 if tier == "general" else fewest
        variables = bound.slider("Variables", fewest, most, usual, key="algebra_variables", width=220)
        values = 2
        if tier != "general":
            values = bound.slider("Values", 2, MAX_ALGEBRA_VALUES, 3, key="algebra_values", width=220)
    monoid = transition_monoid(tier, variables, values)
    st.markdown(f"{TIER_RULES[tier]} {remarks.monoid_remark(monoid)}")
    if tier == "general":
        st.markdown("Compare five variables with four, where swaps are not yet at their full difficulty.")
    show(monoid_verdicts(monoid))
    st.markdown(
        "A **group** is a set of effects that can all be undone, such as the ways to rearrange some variables. To"
        " **take a group apart**, do two of its effects and then undo them, the first one first. If their order does"
        " not matter, nothing is left. Keep whatever such leftovers can add up to, and repeat on that. The numbers"
        " between the arrows count the effects that remain after each round. If they get down to 1, the group is"
        " built from counters that wrap around. If they stop falling, it is not."
    )
    with st.expander(f"A shortest program for each of the {monoid.size} effects"):
        show(tag("pre", "\n".join(map(spell_word, monoid.words))))
    formally(
        "The operations generate a **transition monoid** $M$ under composition. $M$ is **R-trivial** if $xM = yM$"
        " implies $x = y$; **aperiodic** if $x^n = x^{n+1}$ for some $n$ and every $x$; and **solvable** if each of its"
        " groups has a derived series that ends in the trivial group. Each class contains the one before. By Krohn and"
        " Rhodes, aperiodic machines are cascades of flip-flops, and solvable ones of flip-flops and cyclic counters."
        " Swaps of $m$ variables give $S_m$, which is solvable only up to $m = 4$.\n\nThe algebra describes a tier's"
        " rules, not one program. R-trivial's rule is that the first write wins, so each variable has one more state,"
        " *unset*. For general, only the swaps are shown."
    )
