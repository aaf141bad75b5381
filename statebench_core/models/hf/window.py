"""How many tokens a checkpoint can read, from the several ways in which its configuration may say so."""

from typing import Any

# A recurrent model has no limit of its own.
_UNLIMITED = 2**31


def stated_window(config: Any) -> int:
    """transformers gives most architectures' own names for it as the first of these. MPT has only the second."""
    return int(getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None) or _UNLIMITED)


def extended_window(config: Any, tokenizer_limit: float) -> int:
    """The stated window, or the longer one that the checkpoint's scaling of positions gives it."""
    stated = stated_window(config)
    return max([stated, *(_scaled(scaling, stated, tokenizer_limit) for scaling in position_scalings(config))])


def position_scalings(config: Any) -> list[dict[str, Any]]:
    """The settings of RoPE: one for the whole network, or one for each kind of layer."""
    rope = getattr(config, "rope_parameters", None) or {}
    return [each for each in (rope, *rope.values()) if isinstance(each, dict) and "rope_type" in each]


def _scaled(scaling: dict[str, Any], stated: int, tokenizer_limit: float) -> int:
    kind, factor = scaling["rope_type"], scaling.get("factor") or 1
    if kind in ("yarn", "linear") and (original := scaling.get("original_max_position_embeddings")):
        return int(original * factor)
    # Some checkpoints with linear scaling state the window from before it, and some the one after. The tokenizer tells.
    if kind == "linear" and tokenizer_limit <= stated * factor:
        return int(tokenizer_limit)
    # Dynamic scaling gets no more: beyond the stated window, transformers' result depends on earlier prompts.
    return stated
