"""The step on what the benchmark leaves out."""

import streamlit as st

from statebench_core.models.baselines import BASELINES
from statebench_core.teaching import newcomers
from statebench_core.ui.learn.parts import ROLL_CALL, example_control, formally
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.links import link
from statebench_core.views.html.markup import note, table
from statebench_core.views.html.problem import prompt_block


def what_is_left_out() -> None:
    st.subheader("In a real story, new people turn up", anchor=False)
    st.markdown(
        "In Ai2's benchmark every variable is there from the start, and the question names them all. So even a perfect"
        " score does not show that a model can follow a document whose cast grows. This task, which is ours and not"
        " Ai2's, adds **newcomers**. Knowing who is there is part of the answer."
    )
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        seed = example_control()
        upfront = bound.toggle("Move the arrivals to the top", key="story_upfront")
    prompt = newcomers.story(seed, upfront)
    show(prompt_block(prompt))
    if answer := bound.text("Who is where at the end?", key=ROLL_CALL, placeholder="Ada = kitchen; Ben = garden; …"):
        feedback = newcomers.roll_call_feedback(prompt, answer)
        (st.success if feedback.correct else st.warning)(plain(feedback.message))

    st.markdown(
        "**What does arriving late cost?** Moving the arrivals to the top keeps every statement and the answer. If a"
        " reader then does better, lateness was the trouble, and not the number of people."
    )
    scores = newcomers.twin_scores(seed)
    show(
        table(list(scores.columns), scores.itertuples(index=False)),
        note(f"Problems solved by two algorithms, not language models. opening-cast: {BASELINES['opening-cast']}"),
    )
    link("Build", "Build a longer one", format="people-in-rooms", newcomers=3, length=32)
    formally(
        "With $K$ newcomers the state space grows from $q^{m+1}$ to $q^{m+K+1}$ as the program runs. No one finite"
        " monoid then describes every such program, so a reader of fixed size must fail at some number of newcomers,"
        " on any tier."
    )
