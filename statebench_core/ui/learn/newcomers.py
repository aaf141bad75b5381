"""The step on what the benchmark leaves out."""

import streamlit as st

from statebench_core.teaching import newcomers
from statebench_core.ui.learn.parts import example_control, formally, show_feedback
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import show
from statebench_core.views.html.markup import note, table
from statebench_core.views.html.problem import prompt_block

_ROLL_CALL = "roll_call"


def new_people() -> None:
    st.subheader("In a real story, new people turn up", anchor=False)
    story, task = st.columns(2, gap="medium")
    with story:
        st.markdown(
            "In Ai2's benchmark everyone is there from the start. So even a perfect score does not show that a model"
            " can follow a story whose cast grows. This task is ours, and in it you must also notice who is there."
        )
        text = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            seed = example_control("story", resets=(_ROLL_CALL,))
            upfront = bound.toggle("Move the arrivals to the top", key="story_upfront")
        prompt = newcomers.story(seed, upfront)
        with text:
            show(prompt_block(prompt))
    with task:
        example = "Ada = kitchen; Ben = garden; …"
        if answer := bound.text("**Who is where at the end?**", key=_ROLL_CALL, placeholder=example):
            show_feedback(newcomers.roll_call_feedback(prompt, answer))
        st.markdown(
            "Moving the arrivals to the top keeps every sentence and the answer. If a reader then does better, the"
            " trouble was that people came late, and not how many there were."
        )
        scores = newcomers.twin_scores(seed)
        show(
            table(list(scores.columns), scores.itertuples(index=False)),
            note("Problems solved by two algorithms, not language models."),
        )
        formally(
            "With $K$ newcomers the state space grows from $q^{m+1}$ to $q^{m+K+1}$ as the program runs. No one finite"
            " monoid then describes every such program, so a reader of fixed size must fail at some number of"
            " newcomers, on any tier."
        )
