"""A test of wordings as slides on a page, with the buttons that save them."""

from functools import lru_cache, partial

import streamlit as st

from statebench_core.studies.wordings.finding import WordingFinding
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import figures_on_screen, plain, show, show_table
from statebench_core.ui.shell.saving import save_button
from statebench_core.views.downloads import svg_png
from statebench_core.views.figure import Figure
from statebench_core.views.html.markup import picture, tag
from statebench_core.views.slides.deck import Slide, deck_html, slides_of

slides_for = lru_cache(maxsize=4)(slides_of)


def show_slide(finding: WordingFinding, slide: Slide) -> None:
    drawn = tag("div", picture(slide.svg, slide.description), css="projected")
    figures_on_screen()["slide"] = Figure(slide.name, markup=drawn, sources=finding.sources, finding=finding.sentence)
    show(drawn)
    with st.container(horizontal=True, vertical_alignment="center"):
        save_button("Save the slides", partial(deck_html, finding), "slides.html", "text/html")
        file_name = f"{slide.name.lower().replace(' ', '-')}.png"
        save_button("This slide as a picture", partial(svg_png, slide.svg), file_name, "image/png")
        with st.popover("The figures behind them", type="tertiary"):
            st.markdown(plain(finding.sentence))
            if finding.shown is not None:
                show_table(finding.shown, "wordings-table", trials=finding.sources)


def show_slides(finding: WordingFinding) -> None:
    slides = {slide.name: slide for slide in slides_for(finding)}
    # Another result may have other slides, and the address's choice then gives way to the first.
    gone = dict.fromkeys(["Every wording", "The rewording", "The curves", "The example"], next(iter(slides)))
    name = bound.segments("Slide", list(slides), key="slide", aliases=gone, label_visibility="collapsed")
    show_slide(finding, slides[name])
