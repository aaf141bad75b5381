"""Functions that stand in for a model and fail in a known way. Tests and benchmarks share them."""

import re
from random import Random

from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import parse_prompt, split_prompt
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.trace import CONSTANT, COPY

FORMATS = list(map(load_format, BUILTIN_FORMATS))


def problem_in(text):
    """The trace, format and names of the last problem in a prompt."""
    format = max(FORMATS, key=lambda each: text.rfind(each.instruction))
    prefix = text[text.rindex(format.instruction) :].partition("\n\nWork out")[0]
    assert split_prompt(prefix, format)[1]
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
