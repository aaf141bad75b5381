"""What became of a reply in lm-evaluation-harness, whose log does not say why a reply ended."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import Reply
from statebench_core.models.reasoning import REASONING_MARKER, opened_by
from statebench_core.scoring.reply_text import CORRECTION, FIRM_MARKER, undecorated

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# A reply's text is counted again here, and that need not give the tokens in which the model wrote it.
_LEAST_RECOUNTED_SHARE, _FEWEST_SPARE_TOKENS = 0.99, 2
# Tokenizers give up to 1.7 times the estimate.
_LEAST_ESTIMATED_SHARE = 1 / 1.7
_ANSWER = re.compile(FIRM_MARKER)


@dataclass(frozen=True)
class ReplyReader:
    cap: int
    tokenizer: "Tokenizer | None"
    strips_reasoning: bool
    """With `think_end_token`, the harness logs only what follows that token."""

    def read(self, context: str, text: str) -> Reply:
        """`context` is the prompt as the model got it, with its chat template."""
        opening = opened_by(context)
        is_closed = any(marker["closes"] for marker in REASONING_MARKER.finditer(text))
        may_be_reasoning = bool(opening) and not is_closed
        is_cut_off = self._may_have_reached_the_cap(text) and (may_be_reasoning or not _has_an_ending(text))
        if may_be_reasoning and (is_cut_off or self._shows_the_end_of(opening)):
            # With its opening, the reply is read as reasoning that never ended, and a draft in it is no answer.
            text = opening + text
        return Reply(text, finish="cut-off" if is_cut_off else "complete")

    def _may_have_reached_the_cap(self, text: str) -> bool:
        if not self.tokenizer:
            return estimate_tokens(text) >= _LEAST_ESTIMATED_SHARE * self.cap
        written = len(self.tokenizer.encode(text, add_special_tokens=False))
        return written >= min(_LEAST_RECOUNTED_SHARE * self.cap, self.cap - _FEWEST_SPARE_TOKENS)

    def _shows_the_end_of(self, opening: str) -> bool:
        """Whether the log would show a closing mark. The harness leaves special tokens out of it."""
        if self.strips_reasoning:
            return False
        added = self.tokenizer.get_added_tokens_decoder().values() if self.tokenizer else ()
        return not any(token.special and token.content in opening for token in added)


def _has_an_ending(text: str) -> bool:
    """Whether the last paragraph states an answer and leaves it standing, or ends a sentence after one."""
    plain = undecorated(text)
    if not (answers := list(_ANSWER.finditer(plain))):
        return plain.endswith((".", "!"))
    after = plain[answers[-1].end() :].strip()
    return not CORRECTION.search(after) and ("\n\n" not in after or after.endswith((".", "!")))
