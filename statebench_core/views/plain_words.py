"""The recorded findings, for people who have not met the benchmark or its statistics."""

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.paired.pairs import Pair
from statebench_core.analysis.statistics import SIGNIFICANCE
from statebench_core.problems.tiers import TIER_WORDS

GLOSSARY = {
    "Tier": "A kind of update. From easiest to hardest: "
    + "; ".join(f"{tier} ({words.lower()})" for tier, words in TIER_WORDS.items())
    + ".",
    "Flip": "A problem that the model gets right in one wording and wrong in the other.",
    "Slip": "A line of a step-by-step log that does not follow from the model's own lines before it.",
    "Length": "How many updates follow the starting values.",
    "Likelihood": "The model is not asked to write. Of five possible endings, we take the one that it finds likeliest.",
    "Shortcut": "A way to the right answer without following the program, such as reading only its last lines.",
    "Sealed": "Our own problems, built so that no such shortcut works.",
    "Exact McNemar": "A test of whether two wordings really differ. It counts the problems that are right in only one "
    "of them. A small p means that luck would seldom be so one-sided.",
}


def _scores(comparison: FormatComparison) -> str:
    cells = comparison.accuracy
    return " and ".join(map("{:.0%} as {}".format, cells["accuracy"], cells["format"]))


def tracking_sentence(comparison: FormatComparison) -> str:
    """Whether any wording does better than a guess."""
    cells = comparison.accuracy
    above = cells.loc[cells["low"] > cells["chance"], "format"]
    verdict = "it does better only as " + ", ".join(above) if len(above) < len(cells) else "it does better in each"
    if above.empty:
        verdict = "it does no better"
    return f"{comparison.setup} gets {_scores(comparison)}. Guessing gets {cells['chance'].iloc[0]:.0%}, and {verdict}."


def slips_sentence(model: str, pair: Pair) -> str:
    worse, better = (f"{slips / pair.pairs:.0%}" for slips in (pair.first_right, pair.second_right))
    verdict = "" if pair.p < SIGNIFICANCE else " That gap could be luck."
    rates = f"{better} of lines as {pair.second} and {worse} as {pair.first}"
    return f"{model} follows most changes, but slips on {rates}.{verdict}"
