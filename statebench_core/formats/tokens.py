"""A token count without a tokenizer."""

import re

# Modelled on tokenizers that take digits three at a time and most short words whole.
_PIECE = re.compile(r" ?[A-Za-z]{1,8}|[0-9]{1,3}| ?[!-/:-@\[-`{-~]{1,6}\n*|\s+|.", re.DOTALL)
_SAMPLES = 16
_SAMPLE_LENGTH = 1_000


def estimate_tokens(text: str) -> int:
    """Long text is sampled at even steps, so the cost does not grow with it."""
    sampled = _SAMPLES * _SAMPLE_LENGTH
    if len(text) <= sampled:
        return len(_PIECE.findall(text))
    # From the middle of each stretch, so that the instruction at the start does not stand for the whole of one.
    starts = ((2 * index + 1) * len(text) // (2 * _SAMPLES) - _SAMPLE_LENGTH // 2 for index in range(_SAMPLES))
    pieces = sum(len(_PIECE.findall(text, start, start + _SAMPLE_LENGTH)) for start in starts)
    return round(pieces * len(text) / sampled)
