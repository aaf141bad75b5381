"""Which stored problems to ask anew, and what the new outcomes say about whether the model is the same.

Problems that were right show whether the model got worse, and problems that were wrong whether it got better. Each of
the two is a sequential probability ratio test (Wald, 1945) that is cut short at `MOST_CALLS`. It departs from Wald's
in that the chance of the same outcome again is not known. Both likelihoods are therefore averaged over what stored
problems of about the same length say of that chance. benchmarks/changed_server.py measures the error rates.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from statebench_core.store.servers import StoredReply

MOST_CALLS = 24
# The odds on a change at which a test ends early, one way or the other.
_CHANGED_ODDS, _SAME_ODDS = 100.0, 1 / 100
# Where the calls cannot all be made, these odds are enough to take the model for the same.
_ENOUGH_ODDS = 1 / 20
# After the last call, these odds are enough to take the model for a worse one. Asking again only costs calls.
_FINAL_ODDS = 1.5

# The values that the chance of the same outcome again may have, evenly spread in their log-odds from 2% to 99%.
_CHANCES = 1 / (1 + np.exp(-np.linspace(-4, 4.6, 44)))
# A model that slips ten times as often is right with that chance to the tenth power, or else by a lucky guess.
_CHANCES_IF_WORSE = np.maximum(_CHANCES**10, _CHANCES / 10)
_CHANCES_IF_BROKEN = _CHANCES / 10
_SHARE_BROKEN = 0.1

# Problems are neighbours if they are of one curve, and their lengths are within this factor.
_NEIGHBOURING_LENGTHS = 1.5
# The share of an outcome among all the stored replies counts as much as this many neighbours.
_PRIOR_WEIGHT = 8.0
# An outcome that is less likely than the first would seldom come again in any case. One above the second is reliable.
_LEAST_CHANCE, _RELIABLE_CHANCE = 0.2, 0.65
# A curve with less than this share of the other outcome is flat, and may be just as flat for another model.
_FLAT_SHARE = 0.15
# A better model matters less than a worse one, and gets one call in this many while nothing points to it.
_CALLS_PER_WRONG_PROBLEM = 4


class Probe(NamedTuple):
    """A stored reply whose problem can be asked anew."""

    reply: StoredReply
    agreeing: float
    """How many of its neighbours had its outcome."""
    differing: float
    share_differing: float
    """On its whole curve."""

    @property
    def chance(self) -> float:
        """Of the same outcome again, from the same model."""
        return self.agreeing / (self.agreeing + self.differing)


def _probes(replies: Sequence[StoredReply]) -> list[Probe]:
    curves: dict[str, Counter[tuple[int, bool]]] = defaultdict(Counter)
    outcomes: dict[str, Counter[bool]] = defaultdict(Counter)
    for reply in replies:
        curves[reply.curve][reply.length, reply.is_right] += 1
        outcomes[reply.curve][reply.is_right] += 1
    overall = Counter(reply.is_right for reply in replies)
    probes = []
    for reply in replies:
        shortest, longest = reply.length / _NEIGHBOURING_LENGTHS, reply.length * _NEIGHBOURING_LENGTHS
        neighbours = {True: 0, False: 0}
        for (length, is_right), count in curves[reply.curve].items():
            if shortest <= length <= longest:
                neighbours[is_right] += count
        # The reply itself is left out of the counts, since it is picked for its outcome.
        share = (overall[reply.is_right] - 1 + 0.5) / len(replies)
        agreeing = neighbours[reply.is_right] - 1 + _PRIOR_WEIGHT * share
        differing = neighbours[not reply.is_right] + _PRIOR_WEIGHT * (1 - share)
        share_differing = 1 - outcomes[reply.curve][reply.is_right] / outcomes[reply.curve].total()
        probes.append(Probe(reply, agreeing, differing, share_differing))
    return probes


def _rank(probe: Probe) -> tuple[bool, bool, int, float, str]:
    """A worse model first fails the longest of the right problems, and a better one solves the shortest wrong ones."""
    length = -probe.reply.length if probe.reply.is_right else probe.reply.length
    is_flat = probe.share_differing < _FLAT_SHARE
    return is_flat, probe.chance < _RELIABLE_CHANCE, length, -probe.share_differing, probe.reply.trial_id


class _OneSidedTest:
    """On the problems that had one outcome."""

    def __init__(self) -> None:
        self.calls = self.flips = 0
        self._cells: dict[tuple[str, int], NDArray[np.float64]] = {}
        """For a curve and a length: how well each of the `_CHANCES` fits, if the model is the same, worse or broken."""

    @property
    def odds(self) -> float:
        """On a change."""
        same, worse, broken = np.prod([np.ones(3), *(fits.sum(axis=1) for fits in self._cells.values())], axis=0)
        return float(((1 - _SHARE_BROKEN) * worse + _SHARE_BROKEN * broken) / same)

    def add(self, probe: Probe, agrees: bool) -> None:
        cell = probe.reply.curve, probe.reply.length
        if cell not in self._cells:
            log_fit = probe.agreeing * np.log(_CHANCES) + probe.differing * np.log(1 - _CHANCES)
            fit = np.exp(log_fit - log_fit.max())
            self._cells[cell] = np.tile(fit / fit.sum(), (3, 1))
        chances = np.array([_CHANCES, _CHANCES_IF_WORSE, _CHANCES_IF_BROKEN])
        self._cells[cell] *= chances if agrees else 1 - chances
        self.calls += 1
        self.flips += not agrees


class SamenessTest:
    """`reused`, wherever it is taken, holds the call keys of the stored replies that are about to be reused."""

    def __init__(self, replies: Sequence[StoredReply]) -> None:
        ranked = sorted((probe for probe in _probes(replies) if probe.chance >= _LEAST_CHANCE), key=_rank)
        self._probes = {right: [probe for probe in ranked if probe.reply.is_right == right] for right in (True, False)}
        self._worse, self._better = _OneSidedTest(), _OneSidedTest()
        self._times_asked: Counter[str] = Counter()
        self._confirmed: set[str] = set()

    @property
    def calls(self) -> int:
        return self._times_asked.total()

    @property
    def answers(self) -> int:
        return self._worse.calls + self._better.calls

    @property
    def flips(self) -> int:
        """How many of the new outcomes differed from the stored ones."""
        return self._worse.flips + self._better.flips

    @property
    def shows_no_change(self) -> bool:
        """For a test that cannot be finished: whether the answers so far are enough."""
        is_no_worse = not self._probes[True] or self._worse.odds <= _ENOUGH_ODDS
        return bool(self._confirmed) and is_no_worse and self._better.odds <= 1

    @property
    def shows_a_change(self) -> bool:
        if max(self._worse.odds, self._better.odds) > _CHANGED_ODDS:
            return True
        if self.calls < MOST_CALLS:
            return False
        # One stray reply is never enough, however flawless the stored ones are.
        is_worse = self._worse.flips > 1 and self._worse.odds > _FINAL_ODDS
        return is_worse or self._better.odds > _CHANGED_ODDS / 10

    def queue(self, was_right: bool, reused: Collection[str]) -> list[Probe]:
        """The problems with this outcome that may be asked. Those to be reused come first: others may be newer."""
        first = (probe for probe in self._probes[was_right] if probe.reply.call_key in reused)
        others = (probe for probe in self._probes[was_right] if probe.reply.call_key not in reused)
        return list(islice(chain(first, others), MOST_CALLS))

    def next_probe(self, reused: Collection[str]) -> Probe | None:
        """None once no more needs to be asked."""
        if self.calls >= MOST_CALLS or self.shows_a_change:
            return None
        # If every reply that is to be reused has come out the same again, so has the result, whoever answers.
        if reused and not self.flips and self._confirmed.issuperset(reused):
            return None
        right = self.queue(True, reused) if self._worse.odds > _SAME_ODDS else []
        wrong = self.queue(False, reused) if self._better.odds > _SAME_ODDS else []
        is_turn_of_wrong = (
            self._better.odds > max(1, self._worse.odds) or (self.calls + 1) % _CALLS_PER_WRONG_PROBLEM == 0
        )
        queue = wrong + right if is_turn_of_wrong else right + wrong
        if not queue:
            return None
        if len(reused) <= MOST_CALLS:
            for probe in queue:
                if probe.reply.call_key in reused and not self._times_asked[probe.reply.trial_id]:
                    return probe
        same_outcome = [probe for probe in queue if probe.reply.is_right == queue[0].reply.is_right]
        return min(same_outcome, key=lambda probe: self._times_asked[probe.reply.trial_id])

    def take_probes(self, reused: Collection[str], count: int) -> list[Probe]:
        """Up to `count`, to be asked at once. Each counts as a call, whether or not its outcome is added."""
        probes: list[Probe] = []
        while len(probes) < count and (probe := self.next_probe(reused)):
            self._times_asked[probe.reply.trial_id] += 1
            probes.append(probe)
        return probes

    def add(self, probe: Probe, is_right: bool) -> None:
        agrees = is_right == probe.reply.is_right
        (self._worse if probe.reply.is_right else self._better).add(probe, agrees)
        if agrees:
            self._confirmed.add(probe.reply.call_key)
