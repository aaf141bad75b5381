"""What new calls are likely to cost, judging by the tokens that the same model has used before."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from statebench_core.formats.asking.modes import STORED_MODES
from statebench_core.models.base import Model, Request
from statebench_core.models.pricing import Tariff
from statebench_core.store.condition import Setup
from statebench_core.store.store import Store, Usage

# A reply this short is the answer alone, which does not grow with the program. A longer one works through it.
_BARE_ANSWER_TOKENS = 150
_LONGEST_REBUILT = 4_096


class NewCall(NamedTuple):
    setup: Setup
    tier: str
    length: int
    tokens: int
    readings: int


@dataclass(frozen=True)
class Forecast:
    cost: float
    replies: int
    """How many stored replies it rests on."""
    is_rough: bool
    """Some calls have other settings than those replies, or are more than twice as long or as short."""


def forecast(model: Model, tariff: Tariff, calls: Mapping[NewCall, int], store: Store) -> Forecast | None:
    """None until the model has answered something, and said how many tokens that took."""
    if not (history := store.usage(model.name)):
        return None
    scale = _tokenizer_scale(model, history, store)
    alike: dict[tuple[Setup, str], dict[NewCall, int]] = defaultdict(dict)
    for call, count in calls.items():
        alike[call.setup, call.tier][call] = count
    cost, used, is_rough = 0.0, set(), False
    for (setup, tier), counts in alike.items():
        same_setup = [usage for usage in history if usage.setup == setup]
        closest = [usage for usage in same_setup if usage.tier == tier] or same_setup or history
        used.update(closest)
        lengths, output_at = [usage.length for usage in closest], _output_by_length(closest)
        for call, count in counts.items():
            has_reply = STORED_MODES[setup.mode].has_reply
            written = min(round(output_at(call.length)), model.max_output_tokens) if has_reply else 0
            cost += count * call.readings * tariff.quote(round(scale * call.tokens), written)
            is_rough |= not same_setup or not min(lengths) / 2 <= call.length <= max(lengths) * 2
    return Forecast(cost, sum(usage.calls for usage in used), is_rough)


def _output_by_length(history: Sequence[Usage]) -> Callable[[int], float]:
    """Straight between the lengths seen. Outside them, it grows as it has so far, and no faster than the length."""
    lengths, places = np.unique([max(1, usage.length) for usage in history], return_inverse=True)
    calls = np.bincount(places, [usage.calls for usage in history])
    means = np.bincount(places, [usage.output_tokens for usage in history]) / calls
    growth = float(means.max() > _BARE_ANSWER_TOKENS)
    if lengths[-1] >= 2 * lengths[0]:
        growth = np.polyfit(np.log(lengths), np.log1p(means), 1, w=np.sqrt(calls))[0].clip(0, 1)

    def output_at(length: int) -> float:
        nearest = min(max(length, lengths[0]), lengths[-1])
        return float(np.interp(length, lengths, means) * (length / nearest) ** growth)

    return output_at


def _tokenizer_scale(model: Model, history: Sequence[Usage], store: Store) -> float:
    """The provider's count of a stored prompt over ours. A long prompt says most, but is slow to rebuild."""
    simple = [usage for usage in history if usage.length <= _LONGEST_REBUILT and usage.setup.protocol.turns == 1]
    trial = store.trial(max(simple, key=lambda usage: usage.length).example_id) if simple else None
    if not trial:
        return 1.0
    request = Request.of(trial.rebuilt_prompt(), STORED_MODES[trial.mode], protocol=trial.protocol)
    return trial.tokens / model.size(request).tokens
