"""A guided path through the four tiers."""

from statebench_core.ui.learn import algebra, architecture, exercises, ladder, newcomers, programs
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import next_section_button, page, sections

STEPS = {
    "1. Four tiers": programs.one_trace,
    "2. Step through": programs.step_through,
    "3. The ladder": ladder.ladder,
    "4. The algebra": algebra.algebra,
    "5. Architecture": architecture.architecture,
    "6. Try it": exercises.try_it,
    "7. Left out": newcomers.what_is_left_out,
}

with page("Learn", "Why some changing state is easy to follow and some is hard, in seven short steps."):
    step = sections(*STEPS, key="step")
    STEPS[step]()
    if following := dict(zip(STEPS, list(STEPS)[1:], strict=False)).get(step):
        next_section_button(f"Next: {following[3:]}", following, key="step")
    else:
        link("Build", "Next: poke a real model")
