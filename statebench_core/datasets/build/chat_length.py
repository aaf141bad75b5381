"""How long the chat rows are. A trainer cuts a longer row at its end, which is where the answer stands."""

import math
from collections.abc import Callable

from statebench_core.datasets.folder import LONGEST_CHAT_ROW, Manifest
from statebench_core.datasets.schema import Row

# The default `max_length` of TRL's SFTConfig.
USUAL_LIMIT = 1_024
# For what a chat template adds: marks around the turns, and often a system prompt of its own.
_TEMPLATE_TOKENS = 64
# Tokenizers give up to this many times the estimate.
_MOST_PER_ESTIMATED_TOKEN = 1.7


def tokens_of(chat_row: Row, count_tokens: Callable[[str], int]) -> int:
    return sum(count_tokens(message["content"]) for message in chat_row["messages"])


def safe_limit(manifest: Manifest) -> int:
    """A limit on a row's tokens that cuts no chat row."""
    per_token = 1 if manifest["tokenizer"] else _MOST_PER_ESTIMATED_TOKEN
    return int(math.ceil(manifest[LONGEST_CHAT_ROW] * per_token) + _TEMPLATE_TOKENS)


def may_be_cut(manifest: Manifest) -> bool:
    return LONGEST_CHAT_ROW in manifest and safe_limit(manifest) > USUAL_LIMIT


def describe_length(manifest: Manifest) -> str:
    """Empty for a dataset with no chat rows."""
    if LONGEST_CHAT_ROW not in manifest:
        return ""
    about = "" if manifest["tokenizer"] else "about "
    said = f"The longest chat row has {about}{manifest[LONGEST_CHAT_ROW]:,} tokens"
    if not may_be_cut(manifest):
        return f"{said}, which fits TRL's default limit of {USUAL_LIMIT:,}."
    return (
        f"{said}. TRL cuts rows at {USUAL_LIMIT:,} by default, which may drop the answer. "
        f"Train with max_length={safe_limit(manifest)}, or build shorter problems."
    )
