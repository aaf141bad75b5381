"""The step that sets the recorded models beside four algorithms."""

import streamlit as st

from statebench_core.teaching.ladder import algorithm_scores, ladder_lengths, model_remarks, model_scores
from statebench_core.teaching.race import PROBLEMS
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.links import link
from statebench_core.views.html.lessons import ladder_table


def ladder() -> None:
    st.subheader("How high up the ladder is a real model?", anchor=False)
    task, picture = st.columns([3, 5], gap="medium")
    with task:
        st.markdown(
            "Each way of finding a variable's number from step 2 is now an **algorithm**: a fixed rule, not a language"
            " model. Each wins one game more than the one before."
            "\n\n**Make the problems longer. Which games do the models lose first?**"
        )
        length = bound.segments("Changes in each problem", ladder_lengths(), 4, key="changes")
        models = model_scores(length)
        with st.container(key="feedback"):
            st.info(plain(" ".join(model_remarks(models))))
        link("Build", "Ask a model yourself")
    with picture:
        show(ladder_table(algorithm_scores(length), models))
        st.caption(
            f"Right answers to the same {PROBLEMS} problems. A model that had fallen to about 0 was not asked longer"
            " ones. These small models answered at once, without writing out any steps."
        )
