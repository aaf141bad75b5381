"""A belief map from a network: each variable's assertion, put after each cut of the program."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from statebench_core.formats.variants.cuts import Cut, Program, program_in
from statebench_core.models.base import CallFailed, Channel, Reply, Request
from statebench_core.models.beliefs import Belief, as_reply
from statebench_core.models.hf.branches import Branch, Trunk, trunk_for
from statebench_core.models.hf.prefixes import common_length
from statebench_core.models.hf.text import Tokenizer

# Enough of a text's end to tell how its last tokens join what follows.
_ANCHOR_CHARACTERS = 48
_FEWEST_NUMBERS, _MOST_NUMBERS = 100, 1_000
# Stands for every token that would close a value.
_END = -1

Spellings = dict[str, tuple[int, ...]]


@dataclass
class Cell:
    """One variable at one cut. The model's own value is written a token at a time, among the values still open."""

    position: int
    register: int
    fork: int
    stem: tuple[int, ...]
    truth: str
    spellings: Spellings
    written: tuple[int, ...] = ()
    written_logprob: float = 0.0
    truth_logprob: float = 0.0
    top: str | None = None

    @property
    def truth_tokens(self) -> tuple[int, ...]:
        return self.spellings[self.truth]

    def _open(self, written: tuple[int, ...]) -> Spellings:
        return {value: tokens for value, tokens in self.spellings.items() if tokens[: len(written)] == written}

    def _choices(self, written: tuple[int, ...], logprobs: torch.Tensor, closers: torch.Tensor) -> dict[int, float]:
        """The log-probability of each way in which a value can go on."""
        ways = {tokens[len(written)] for tokens in self._open(written).values()}
        going_on = torch.tensor(sorted(ways - {_END}), dtype=torch.long)
        choices = dict(zip(going_on.tolist(), logprobs[going_on].tolist(), strict=True))
        if _END in ways:
            # Where "dark" and "dark red" are both values, " red" closes neither.
            choices[_END] = float(logprobs.index_fill(0, going_on, -math.inf)[closers].logsumexp(0))
        return choices

    def read_truth(self, rows: torch.Tensor, closers: torch.Tensor) -> None:
        tokens = self.truth_tokens
        steps = [self._choices(tokens[:depth], row, closers) for depth, row in enumerate(rows)]
        self.truth_logprob = sum(choices[token] for choices, token in zip(steps, tokens, strict=True))
        if math.isnan(self.truth_logprob):
            raise CallFailed("The model gave a value no log-probability.")
        # For as long as the model agrees with the truth, these steps are also those of its own value.
        while self.top is None and self.written == tokens[: len(self.written)]:
            self._write(steps[len(self.written)])

    def read_own(self, logprobs: torch.Tensor, closers: torch.Tensor) -> None:
        self._write(self._choices(self.written, logprobs, closers))

    def _write(self, choices: dict[int, float]) -> None:
        token = max(choices, key=choices.__getitem__)
        self.written, self.written_logprob = (*self.written, token), self.written_logprob + choices[token]
        still_open = self._open(self.written)
        if self.truth not in still_open and self.written_logprob < self.truth_logprob:
            self.top = self.truth
        elif len(still_open) == 1 or token == _END:
            self.top = next(iter(still_open))


def map_beliefs(network: Any, tokenizer: Tokenizer, request: Request, channel: Channel) -> Reply:
    program = program_in(request.prefix, request.format)
    tokens = tokenizer.encode_document(request.text)
    rows = _rows(tokenizer, program, request.text.removesuffix(request.prefix), tokens)
    trunk, closers = trunk_for(network, tokens, channel), torch.tensor(tokenizer.closers)
    beliefs: dict[int, list[Belief | None]] = {row[0].position: [None] * len(program.names) for row in rows}
    for cells in _grouped(rows, trunk.packed_tokens):
        channel.status = f"Reading its beliefs after line {cells[0].position:,} of {len(program):,}"
        _read(trunk, cells, closers[closers < network.config.get_text_config().vocab_size])
        for cell in cells:
            beliefs[cell.position][cell.register] = Belief(str(cell.top), min(1.0, math.exp(cell.truth_logprob)))
    channel.status = ""
    return as_reply(beliefs, program.names)


def _read(trunk: Trunk, cells: list[Cell], closers: torch.Tensor) -> None:
    with trunk.as_far_as(cells[-1].fork):
        truths = [Branch(cell.fork, cell.stem + cell.truth_tokens[:-1], len(cell.truth_tokens)) for cell in cells]
        for cell, rows in zip(cells, trunk.ask(truths), strict=True):
            cell.read_truth(rows.cpu(), closers)
        while cells := [cell for cell in cells if cell.top is None]:
            own = [Branch(cell.fork, cell.stem + cell.written, 1) for cell in cells]
            for cell, rows in zip(cells, trunk.ask(own), strict=True):
                cell.read_own(rows[0].cpu(), closers)


def _grouped(rows: list[list[Cell]], tokens: int) -> Iterator[list[Cell]]:
    """Whole rows, as many at a time as fit in about `tokens`."""
    group: list[Cell] = []
    size = 0
    for row in rows:
        shared = common_length([cell.stem for cell in row])
        row_size = shared + sum(len(cell.stem) - shared + len(cell.truth_tokens) - 1 for cell in row)
        if group and size + row_size > tokens:
            yield group
            group, size = [], 0
        group, size = group + row, size + row_size
    yield group


def _rows(tokenizer: Tokenizer, program: Program, preamble: str, trunk: list[int]) -> list[list[Cell]]:
    values, pieces = _values(program), program.format.assertion_pieces(program.names)
    spelled = [_spelled(tokenizer, head, values) for head, _ in pieces]

    def row(cut: Cut, latest_fork: int) -> list[Cell]:
        text = preamble + program.text(cut)
        context, anchor = tokenizer.encode_document(text), text[-_ANCHOR_CHARACTERS:]
        anchor_tokens = tokenizer.encode(anchor)
        stems = {}
        for register, value in enumerate(cut.state):
            if value is not None:
                joined = tokenizer.encode(f"{anchor} {pieces[register][0]}".rstrip())
                same = common_length([anchor_tokens, joined])
                stem = context[: len(context) - len(anchor_tokens) + same] + joined[same:]
                stems[register, program.format.spell(value)] = stem[: len(stem) - spelled[register][0]]
        fork = min(latest_fork, common_length([trunk, *(stem[:-1] for stem in stems.values())]))
        return [
            Cell(cut.position, register, fork, tuple(stem[fork:]), truth, spelled[register][1])
            for (register, truth), stem in stems.items()
        ]

    rows: list[list[Cell]] = []
    for cut in reversed(program.cuts_to_read()):
        rows.append(row(cut, rows[-1][0].fork if rows else len(trunk)))
    return rows[::-1]


def _spelled(tokenizer: Tokenizer, head: str, values: Sequence[str]) -> tuple[int, Spellings]:
    """How many of the head's last tokens merge with a value, and each value's tokens from there on.

    A value must be closed, or 4 would get the credit for 42. The format's own closing mark is too much to ask:
    a model that is sure of the value may still end the line where the format has a semicolon.
    """
    joined = [(*tokenizer.encode(f" {head}{value}"), _END) for value in values]
    alone = tokenizer.encode(f" {head}".rstrip())
    split = common_length([alone, *joined])
    return len(alone) - split, {value: tokens[split:] for value, tokens in zip(values, joined, strict=True)}


def _values(program: Program) -> Sequence[str]:
    """All that the top value is chosen from."""
    if program.format.values:
        return program.format.values
    held = set(program.trace.written.tolist())
    count = min(_MOST_NUMBERS, max(_FEWEST_NUMBERS, program.trace.modulus or 0, max(held) + 1))
    return list(map(str, sorted(held.union(range(count)))))
