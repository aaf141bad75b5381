"""Colours from Okabe and Ito's palette for colour-blind readers. The blue is lightened to work on dark too."""

GREEN, BLUE, ORANGE, PINK, SKY, VERMILION = "#009E73", "#1583C6", "#E69F00", "#CC79A7", "#56B4E9", "#D55E00"
MUTED = "#7B8591"
ACCENT = "#7569DD"

TIER_COLORS = {"r-trivial": GREEN, "aperiodic": BLUE, "solvable": ORANGE, "general": PINK}
# For anything but tiers. It opens with colours that no tier has.
CATEGORICAL = (ACCENT, VERMILION, SKY, "#999933", "#AA4499", "#44AA99", "#A6761D", MUTED)
OUTCOME_COLORS = {
    "correct": SKY,
    "wrong": VERMILION,
    "unparsed": "#E3D33B",
    "cut-off": ACCENT,
    "refused": "#AA4499",
    "too-long": "#B4BAC2",
    "error": "#59616B",
}
