"""Rows in the shapes of Ai2's files, written out here without the workbench's own renderer."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq

from statebench_core.datasets.schema import instance_id
from statebench_core.problems.trace import Trace

# Two variables and a scratch register: (op, target, operand).
_OPENING = [("constant", 1, 4), ("constant", 2, 0), ("constant", 0, 7), ("constant", 1, 2)]
PROGRAMS = {
    "periodic": [*_OPENING, ("variable", 2, 0), ("variable", 0, 1), ("variable", 1, 2)],
    "solvable": [*_OPENING, ("increment", 2, 7), ("increment", 0, 5), ("increment", 1, 5)],
}
ANSWER = (2, 7, 7)
OPTIONS = ((7, 2, 7), ANSWER, (2, 4, 7), (4, 7, 7), (0, 2, 7))
_OPERANDS = {"constant": "value", "variable": "source", "increment": "delta"}

_FROM_ZERO, _FROM_ONE = ([str(number + first) for number in range(10)] for first in (0, 1))
_COLORS = ["rose", "jet", "sea green", "mud", "lime", "tan", "ice", "green", "fog", "oak"]
_CODE = ["{t} <- {v};", "{t} <- {s};", "{t} <- ({t} + {d}) mod 10;", "{t} ?= {v};", "", ["a", "b", "TMP"]]
_CELLS = [
    "Enter {v} in {t}.",
    "Copy the current contents of {s} into {t}.",
    "Add {d} to the contents of {t}, keeping the result modulo 10.",
    "{t} contains {v}.",
    "Final cell contents:",
    ["cell A1", "cell B1", "scratch cell"],
]
# Constant, copy, increment, assertion, cue, names and values.
FORMATTERS = {
    "integer-code": [*_CODE, _FROM_ONE],
    "integer-code-modular": [*_CODE, _FROM_ZERO],
    "spreadsheet-cells": [*_CELLS, _FROM_ONE],
    "spreadsheet-cells-modular": [*_CELLS, _FROM_ZERO],
    "cube-painting": [
        *("Paint {t} {v}.", "Paint {t} the same color as {s}.", "", "{t} is {v}.", "Final colors:"),
        *(["cube 1", "cube 2", "mixing cube"], _COLORS),
    ],
    "status-lights": [
        *("Set {t} to {v}.", "Set {t} to the color currently displayed by {s}.", "", "{t} displays {v}."),
        *("Final light colors:", ["light A", "light B", "buffer light"], _COLORS),
    ],
    "people-in-rooms": [
        *("{t} enters the {v}.", "{t} moves to {s}'s current location.", "", "{t} is in the {v}.", "Final locations:"),
        *(["Ann", "Anna", "Kim"], [f"{color} room" for color in _COLORS]),
    ],
    "ruler": [
        "One of the special magic numbers for {t} is: {v}.",
        "The special magic number for {t} becomes the number currently assigned to {s}.",
        *("", "{t} is {v}.", "What are the numbers now?", ["otter", "plum", "quill"]),
        [str(1_234_567 + 7 * index) for index in range(10)],
    ],
}


def _shared(tier, source):
    lines = [(list(_OPERANDS).index(op), target, operand) for op, target, operand in PROGRAMS[tier]]
    return {
        "example_id": f"{source}-{tier}",
        "source_example_id": source,
        "instance_id": instance_id(tier, Trace.from_lines(lines, 2, 10), 10, ANSWER),
        "complexity": tier,
        "num_variables": 2,
        "num_values": 10,
        "num_extra_assignments": 4,
        "final_state": list(ANSWER),
        "filler_proportion": 0.0,
        "filler_distraction": None,
    }


def canonical(tier="periodic", source="one"):
    operations = [{"op": op, "target": target, _OPERANDS[op]: operand} for op, target, operand in PROGRAMS[tier]]
    return _shared(tier, source) | {"operations": operations, "query": [0, 1, 2], "temporary_variable": 2}


def without_deltas(row):
    return row | {"operations": [{key: line[key] for key in line if key != "delta"} for line in row["operations"]]}


def rendered(formatter="integer-code-modular", tier="periodic", source="one", filler=False):
    *templates, assertion, cue, names, values = FORMATTERS[formatter]
    templates = dict(zip(_OPERANDS, templates, strict=True))
    lines = [
        templates[op].format(t=names[target], v=values[operand], s=names[operand % 3], d=operand)
        for op, target, operand in PROGRAMS[tier]
    ]
    if filler:
        stale = "// ignore this: " + templates["constant"].format(t=names[0], v=values[9])
        lines = ["......", *lines[:5], stale, *lines[5:], stale]
    prefix = "\n\n".join(filter(None, ["Follow the steps.", ("\n" if filler else " ").join(lines), cue]))
    choices = [
        " ".join(assertion.format(t=name, v=values[value]) for name, value in zip(names, state, strict=True))
        for state in OPTIONS
    ]
    return _shared(tier, source) | {
        "formatter": formatter,
        "formatter_config_hash": "opaque",
        "prefix": prefix,
        "completion": choices[1],
        "choices": choices,
        "correct_choice_index": 1,
        "surface_variables": names,
        "surface_values": values,
        "temporary_variable": names[-1],
        "filler_proportion": 0.25 * filler,
        "filler_distraction": "hard" if filler else None,
    }


def training(formatter):
    kept = ("example_id", "source_example_id", "instance_id", "formatter", "complexity", "prefix", "completion")
    return {name: rendered(formatter)[name] for name in kept}


def write(path, rows):
    """As JSONL or Parquet, gzipped or not, by the file's name."""
    if ".parquet" in path.suffixes:
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(rows), sink)
        data = sink.getvalue().to_pybytes()
    else:
        data = "".join(json.dumps(row) + "\n" for row in rows).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path
