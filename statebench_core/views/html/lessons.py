"""The Learn page's panels that are not charts."""

from collections.abc import Sequence
from itertools import cycle

import pandas as pd
from markupsafe import Markup

from statebench_core.problems.algebra import Monoid
from statebench_core.problems.tiers import TIERS
from statebench_core.store.trial import Trial
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching.games import GAME_NAMES, GAMES
from statebench_core.teaching.groups import Arrangement
from statebench_core.teaching.race import Race
from statebench_core.views.colors import ACCENT, GREEN, ORANGE, SKY, TIER_COLORS, VERMILION
from statebench_core.views.html.logs import log_table
from statebench_core.views.html.markup import badge, stack, table, tag
from statebench_core.views.racers import LOOKS

_BALL_COLORS = (VERMILION, ACCENT, GREEN, ORANGE, SKY)
_MARKS = {
    True: tag("b", "✓", tint=GREEN, title="right"),
    False: tag("b", "✗", tint=VERMILION, title="wrong"),
    None: tag("span", "–", title="not asked"),
}
_MOST_LARGE_ARRANGEMENTS = 24


def game_card(tier: str) -> Markup:
    game = GAMES[tier]
    name = tag("div", tag("b", game.name), tag("span", f"tier: {tier}", css="muted"))
    return tag("div", name, game.rule, css="game", tint=TIER_COLORS[tier])


def game_cards() -> Markup:
    return tag("div", *map(game_card, TIERS), css="games")


def race_marks(race: Race) -> Markup:
    """Who was right on each of the student's problems."""
    to_come = [""] * (len(race.rounds) - len(race.answers))
    rows = [
        [tag("span", tag("b", look.sign, tint=look.color), " ", who), *(_MARKS[result] for result in results), *to_come]
        for (who, results), look in zip(race.results.items(), cycle(LOOKS), strict=False)
    ]
    return tag("div", table(["Changes", *(each.length for each in race.rounds)], rows), css="marks")


def ladder_table(algorithms: pd.DataFrame, models: pd.DataFrame) -> Markup:
    """Both frames have the columns who, tier, right and scored."""
    header = [tag("div", GAME_NAMES[tier], tag("span", tier, css="muted"), tint=TIER_COLORS[tier]) for tier in TIERS]
    rows: list[list[object]] = []
    for kind, scores in (("Algorithms", algorithms), ("Real models", models)):
        rows.append([tag("div", kind, css="kind")])
        for who, own in scores.groupby("who", sort=False):
            by_tier = own.set_index("tier").loc[list(TIERS)]
            rows.append([who, *map(_tile, by_tier["right"], by_tier["scored"])])
    return tag("div", table(["", *header], rows), css="rungs")


def _tile(right: float, scored: float) -> Markup:
    if pd.isna(scored) or not scored:
        return tag("div", "not asked", css="tile absent")
    share = right / scored
    shade = f"color-mix(in srgb, #31288F {share:.0%}, #EEF0FA)"
    return tag("div", f"{right:.0f} of {scored:.0f}", css="tile deep" if share > 0.55 else "tile", tint=shade)


def monoid_verdicts(monoid: Monoid) -> Markup:
    questions = {
        "r-trivial": ("Is every change final?", monoid.r_trivial),
        "aperiodic": ("Does repeating a program always settle down?", monoid.aperiodic),
        "solvable": ("Can its cycles be built from simple counters?", monoid.solvable),
    }
    cards = []
    for name, (question, verdict) in questions.items():
        answer = ["Yes, so it is", badge(name)] if verdict.holds else [f"No, so it is not {name}"]
        heading = tag("div", *answer, css="heading")
        cards.append(stack(tag("b", question), heading, tag("div", verdict.witness), css="card"))
    return tag("div", *cards, css="columns")


def group_layers(rounds: Sequence[frozenset[Arrangement]]) -> Markup:
    """A box for each round, inside the box of the round before. An arrangement lies in the last box that has it."""
    picture, inner = Markup(), frozenset[Arrangement]()
    for number, group in reversed(list(enumerate(rounds))):
        title = f"Left after round {number}: {len(group)}" if number else f"All {len(group)} orders of the balls"
        is_stuck = not inner and len(group) > 1
        if is_stuck:
            title += ", and the same after every later round"
        dropped = tag("div", *map(_arrangement, sorted(group - inner)), css="arrangements")
        picture, inner = (
            tag("div", tag("b", title), dropped, picture, css="layer stuck" if is_stuck else "layer"),
            group,
        )
    return tag("div", picture, css="crowded" if len(rounds[0]) > _MOST_LARGE_ARRANGEMENTS else "")


def _arrangement(order: Arrangement) -> Markup:
    balls = (tag("i", tint=_BALL_COLORS[ball]) for ball in order)
    return tag("span", *balls, title=", ".join(str(ball + 1) for ball in order))


def log_in_halves(trial: Trial, marked: bool) -> Markup:
    steps = log_of(trial).checked
    middle = (len(steps) + 1) // 2
    return tag("div", log_table(trial, steps[:middle], marked), log_table(trial, steps[middle:], marked), css="halves")
