"""Names and settings, for people who have not met the benchmark."""

import orjson

from statebench_core.problems.tiers import TIER_WORDS
from statebench_core.store.condition import Setup

_MODES = {
    "generate": "asked in chat",
    "choice": "asked to choose among five answers",
    "likelihood": "scored by which of five answers it finds likeliest",
}


def way_of_asking(setup: Setup) -> str:
    way = _MODES.get(setup.mode, setup.mode)
    if setup.mode == "generate" and not setup.chats:
        way = "given each answer with a blank to fill in"
    if orjson.loads(setup.settings).get("effort") == "none":
        way += ", with thinking off"
    return f"{way} ({setup.protocol.label})" if setup.protocol.label else way


TIER_NAMES = {"r-trivial": "Unchanged", "aperiodic": "Overwritten", "solvable": "Added to", "general": "Copied"}
TIERS_HELP = "A tier is a kind of change. " + " ".join(
    f"**{tier}**: {words.lower()}." for tier, words in TIER_WORDS.items()
)

# What a hollow point on a curve means.
SPOILED = "often unreadable"
