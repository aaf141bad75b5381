"""The steps that compute each tier's monoid, and take a group apart."""

import streamlit as st

from statebench_core.problems.algebra import ALGEBRA_VARIABLES, spell_word, transition_monoid
from statebench_core.teaching import remarks
from statebench_core.teaching.groups import group_remark, rounds_of_leftovers
from statebench_core.teaching.scenes import leftover_scene
from statebench_core.ui.learn.parts import formally, game_control
from statebench_core.ui.learn.players import cups_player
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain, show
from statebench_core.views.ai2_findings import CITATION
from statebench_core.views.html.lessons import group_layers, monoid_verdicts
from statebench_core.views.html.markup import tag

_VALUES = 3


def effects() -> None:
    st.subheader("Where the tiers get their names", anchor=False)
    st.markdown(
        "Many programs have the same **effect**: adding 1 twice does the same as adding 2. List every effect that a"
        " game allows, and three questions about that list tell the games apart. **Go through the games, and watch each"
        " yes become a no.**"
    )
    with st.container(horizontal=True, gap="large", vertical_alignment="center"):
        tier = game_control("algebra_game", "r-trivial", resets=("algebra_cups",))
        fewest, most = ALGEBRA_VARIABLES[tier]
        usual = 5 if tier == "general" else fewest
        cups = bound.segments(
            "Cups",
            {count: "1 cup" if count == 1 else f"{count} cups" for count in range(fewest, most + 1)},
            usual,
            key="algebra_cups",
            label_visibility="collapsed",
        )
    monoid = transition_monoid(tier, cups, _VALUES)
    setting = (
        "Here the game is only swaps." if tier == "general" else f"Here a cup holds a number from 0 to {_VALUES - 1}."
    )
    st.markdown(f"{setting} {remarks.monoid_remark(monoid)}")
    with st.container(key="feedback"):
        show(monoid_verdicts(monoid))
    st.caption("A **group** is a set of effects that can all be undone. The next step shows how one is taken apart.")
    listing, theory = st.columns(2)
    with listing, st.expander(f"A shortest program for each of the {monoid.size} effects"):
        show(tag("pre", "\n".join(map(spell_word, monoid.words))))
    with theory:
        formally(
            "The operations generate a **transition monoid** $M$ under composition. $M$ is **R-trivial** if $xM = yM$"
            " implies $x = y$; **aperiodic** if $x^n = x^{n+1}$ for some $n$ and every $x$; and **solvable** if each of"
            " its groups has a derived series that ends in the trivial group. Each class contains the one before."
            "\n\nThe algebra describes a tier's rules, not one program. R-trivial's rule is that the first write wins,"
            " so each variable has one more state, *unset*."
            "\n\nThe tiers come from the paper in which Ai2 introduced StateBench. It calls the last two *soluble* and"
            f" *general finite*.\n\nSource: {CITATION}"
        )


def take_a_group_apart() -> None:
    st.subheader("Take the shell game apart", anchor=False)
    example, layers = st.columns(2, gap="medium")
    with example:
        st.markdown(
            "Moves that can all be undone form a **group**. Do two moves, then undo them, the first one first. If their"
            " order matters, something is **left over**."
        )
        cups_player(leftover_scene())
    with layers:
        st.markdown(
            "To **take the group apart**, keep only what leftovers can add up to. Then do the same with those, round"
            " after round. **With how many cups does it get stuck?**"
        )
        counts = {count: f"{count} cups" for count in (3, 4, 5)}
        cups = bound.segments("Cups", counts, key="cups", label_visibility="collapsed")
        show(group_layers(rounds_of_leftovers(cups)))
        with st.container(key="feedback"):
            st.info(plain(group_remark(cups)))
    with example:
        formally(
            "A leftover is a **commutator**, $x y x^{-1} y^{-1}$, and the boxes are the **derived series** of the"
            " symmetric group $S_m$. A group is **solvable** if that series ends in the trivial group, which $S_m$ does"
            " only up to $m = 4$. By Krohn and Rhodes, aperiodic machines are cascades of flip-flops, and solvable ones"
            " are cascades of flip-flops and cyclic counters. So the general tier reaches its full difficulty only from"
            " five variables."
        )
