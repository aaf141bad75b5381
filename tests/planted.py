"""Functions that stand in for a model and fail in a known way. Tests and benchmarks share them."""

import re
from dataclasses import replace
from random import Random

from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import parse_prompt, scan, split_prompt
from statebench_core.formats.statements import statement_lines
from statebench_core.models.base import CallFailed, Reply
from statebench_core.models.baselines import Baseline
from statebench_core.problems.trace import CONSTANT, COPY

FORMATS = list(map(load_format, BUILTIN_FORMATS))


def with_only_its_variables(format, prefix):
    """A shrunk program may have `c` and no `a`."""
    assigned = {statement.fields.get("target") for statement, _ in scan(split_prompt(prefix, format)[1], format)}
    used = tuple(name for name in format.variables if name in assigned)
    if used == format.variables[: len(used)] and used:
        return format
    return replace(format, variables=used) if used else replace(format, variables=(format.scratch,), scratch="")


def problem_in(text):
    """The trace, format and names of the last problem in a prompt."""
    format = max(FORMATS, key=lambda each: text.rfind(each.instruction))
    prefix = text[text.rindex(format.instruction) :].partition("\n\nWork out")[0]
    assert split_prompt(prefix, format)[1]
    format = with_only_its_variables(format, prefix)
    trace = parse_prompt(prefix, format)
    return trace, format, format.names(trace.variables, trace.has_scratch)


def answer_line(names, format, state):
    return "ANSWER: " + "; ".join(f"{name} = {format.spell(state[place])}" for place, name in enumerate(names))


def slipping(rate, name="slipping", seed=0):
    """Each update slips by this chance, which may be a function of the prompt's generator, format and line."""

    def model(text):
        trace, format, names = problem_in(text)
        rng, state, log = Random(f"{seed} {text}"), {}, []
        luck, statements = rng.random(), statement_lines(trace, format)
        for line, (kind, target, operand) in enumerate(trace.lines()):
            value = operand if kind == CONSTANT else state[operand] if kind == COPY else (state[target] + operand) % 100
            if kind != CONSTANT and rng.random() < (rate(luck, format, line) if callable(rate) else rate):
                value = (value + rng.randrange(1, 100)) % 100
            state[target] = value
            log.append(f"{statements[line]} -> {names[target]} = {format.spell(value)}\n")
        return "".join(log if "give a log" in text else []) + answer_line(names, format, state)

    model.__name__ = name
    return model


def fading(horizon, name="fading", seed=0, asked=None):
    """It is right half the time at `horizon`. Another seed is another sample of the same model."""

    def model(text):
        trace, format, names = problem_in(text)
        if asked is not None:
            asked.append(text)
        is_right = Random(f"{seed} {text}").random() < 0.5 ** (trace.length / horizon)
        return answer_line(names, format, [(value + (not is_right)) % 100 for value in trace.final_state])

    model.__name__ = name
    return model


def state_in(text):
    """For conversations in the python format that have only constants and copies."""
    state = {}
    for target, source in re.findall(r"(?m)^(\w+) = (\w+)$", text):
        state[target] = source if source.isdigit() else state.get(source, "?")
    return state


def reader(messages: list):
    """Runs whatever statements are in the messages that it is sent, and knows nothing else."""
    question, state = messages[-1]["content"], state_in("\n".join(message["content"] for message in messages))
    if question.endswith("OK."):
        return "OK"
    if "ANSWER:" not in question:
        return "\n".join(f"{name} = {value}" for name, value in state.items())
    return "ANSWER: " + "; ".join(
        f"{name} = {state.get(name, '?')}" for name in re.findall(r"(\w+) = <value>", question)
    )


def lossless(messages, ask):
    state = state_in("\n".join(message["content"] for message in messages))
    return [{"role": "user", "content": "\n".join(f"{name} = {value}" for name, value in state.items())}]


def spoiling(share):
    def spoiler(messages, ask):
        [note] = lossless(messages, ask)
        rng = Random(str(messages))
        if rng.random() < share:
            note["content"] += f"\na = {rng.randrange(100, 1000)}"
        return [note]

    return spoiler


def wrong_when(is_wrong, name="quirky", asked=None):
    """It is right except where `is_wrong(trace, format, rng)`. The generator gives the same draws for the same text."""

    def model(text):
        trace, format, names = problem_in(text)
        if asked is not None:
            asked.append(text)
        off = bool(is_wrong(trace, format, Random(f"{name} {text}")))
        return answer_line(names, format, [(value + off) % 100 for value in trace.final_state])

    model.__name__ = name
    return model


def swaps_a_and_b(trace, format, _):
    """The three lines of one particular swap, in this order and anywhere in the program."""
    text = iter(statement_lines(trace, format))
    return all(line in text for line in ("TMP = a", "a = b", "b = TMP"))


def misreading(share, name="misreading"):
    """Its log is flawless, and its answer line is wrong this often."""
    flawless, sloppy = slipping(0), wrong_when(lambda trace, format, rng: rng.random() < share, name)

    def model(text):
        return flawless(text).rpartition("ANSWER:")[0] + sloppy(text)

    model.__name__ = name
    return model


def troubled(monkeypatch, outcome_of):
    """Every baseline now ends each call as `outcome_of(name, request, rng)` says, in any front end of this process."""
    exact = Baseline("exact")
    answer = Baseline.answer

    def answer_with_trouble(self, request, channel):
        outcome = outcome_of(self.name, request, Random(f"{self.name} {request.text}"))
        if outcome == "error":
            raise CallFailed("The call was lost.")
        if outcome in ("cut-off", "refused"):
            return Reply("Let me", finish=outcome)
        reply = answer(exact, request, channel)
        return reply if outcome == "correct" else Reply(re.sub(r"= \d+", "= 1000", reply.text))

    monkeypatch.setattr(Baseline, "answer", answer_with_trouble)
