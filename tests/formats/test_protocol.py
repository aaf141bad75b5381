"""The messages that a protocol makes of a prompt."""

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.examples import examples_for
from statebench_core.formats.asking.modes import CHOICE, GENERATE, LIKELIHOOD
from statebench_core.formats.asking.protocol import STEPWISE, Message, Protocol
from statebench_core.formats.asking.turns import GOING_ON, INTERIM_QUESTION, even_cuts, turns_of
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import parse_prompt
from statebench_core.formats.prompt import render
from statebench_core.models.base import Reply
from statebench_core.problems.problem import Problem
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import CONSTANT, COPY, Trace
from statebench_core.scoring.score import AnswerKey, score


def prompts(**settings):
    return list(Grid(**{"tiers": "general", "lengths": 24, "problems": 1} | settings))


def test_no_protocol_sends_the_prompt_as_it_is():
    [prompt] = prompts()
    for protocol in (Protocol(), Protocol(system=" \n", suffix="", shots=0, turns=1)):
        assert (protocol, protocol.label) == (Protocol(), "")
        for mode in (GENERATE, CHOICE, LIKELIHOOD):
            assert protocol.messages(prompt, mode) == (Message("user", prompt.text(mode)),)


def test_the_parts_come_in_order_and_every_question_is_asked_alike():
    [prompt] = prompts()
    protocol = Protocol(system="Be exact.", suffix="Go.", stepwise=True, shots=2, turns=2)
    system, *messages = protocol.messages(prompt, GENERATE)
    assert system == Message("system", "Be exact.")
    assert [message.role for message in messages] == ["user", "assistant"] * 3 + ["user"]
    assert all(message.content.endswith(f"<value>\n\n{STEPWISE}\n\nGo.") for message in messages[::2])
    assert protocol.label == "system 'Be exact.' · suffix 'Go.' · stepwise · shots 2 · turns 2"


def test_long_texts_that_begin_alike_have_labels_of_their_own():
    assert len({Protocol(system="Be exact. " * 9 + end).label for end in "ab"}) == 2


@pytest.mark.parametrize("mode", [GENERATE, CHOICE])
@pytest.mark.parametrize("stepwise", [False, True])
def test_examples_are_of_the_same_kind_and_their_solutions_score_as_correct(mode, stepwise):
    for prompt in prompts(tiers=list(TIERS), formats=BUILTIN_FORMATS, variables=3):
        messages = Protocol(shots=2, stepwise=stepwise).messages(prompt, mode)
        for example, solved in zip(examples_for(prompt, 2), messages[1::2], strict=True):
            problem = example.problem
            assert (problem.tier, example.format, example.names) == (prompt.problem.tier, prompt.format, prompt.names)
            key = AnswerKey(example.format, example.names, problem.answer, problem.options)
            assert score(Reply(solved.content), key, mode).outcome == "correct"
            assert solved.content.count(" -> ") == (len(problem.trace) if stepwise else 0)


def test_a_worked_example_states_only_the_values_that_exist():
    [prompt] = prompts(formats="python", variables=2)
    [example] = examples_for(prompt, 1)
    log = Protocol(shots=1, stepwise=True).messages(prompt, GENERATE)[1].content.splitlines()[:-2]
    held = {}
    for line in log:
        statement, stated = line.split(" -> ")
        exec(statement, {}, held)
        assert stated == "; ".join(f"{name} = {held[name]}" for name in example.names if name in held)


def test_no_example_is_a_test_problem():
    tests = prompts(tiers="r-trivial", lengths=10, variables=2, values=3, problems=300)
    ids = {prompt.problem.problem_id for prompt in tests}
    for prompt in tests:
        examples = examples_for(prompt, 8)
        assert len(examples) == 8
        assert not any(each.prefix == prompt.prefix or each.problem.problem_id in ids for each in examples)


def test_a_model_that_continues_text_gets_examples_that_end_as_it_should():
    [prompt] = prompts()
    [example], protocol = examples_for(prompt, 1), Protocol(system="Notes", shots=1)
    [message] = protocol.messages(prompt, LIKELIHOOD)
    assert message.content == f"Notes\n\n{example.prefix} {example.completion}\n\n{prompt.prefix}"
    [message] = protocol.messages(prompt, CHOICE, chat=False)
    assert f"<letter>\n\nANSWER: {'ABCDE'[example.problem.correct_option]}\n\n{prompt.prefix}" in message.content


@pytest.mark.parametrize("filler", [0, 0.5])
def test_the_turns_hold_the_whole_prompt_and_each_knows_its_state(filler):
    for prompt in prompts(tiers=list(TIERS), formats=BUILTIN_FORMATS, filler=filler, filler_level="hard"):
        turns = turns_of(prompt, CHOICE, 4)
        parts = [turn.text.removeprefix(GOING_ON).partition(INTERIM_QUESTION)[0] for turn in turns]
        assert " ".join(parts).split() == prompt.text(CHOICE).split()
        for turn in turns:
            read = parse_prompt(turn.prefix, prompt.format)
            assert (len(read), read.final_state) == (turn.statements, turn.state)


@pytest.mark.parametrize("parts", [2, 3, 7])
def test_no_cut_splits_a_swap_and_the_tiers_are_cut_alike(parts):
    lengths = [Protocol(turns=parts).shortest_length + more for more in (0, 1, 2, 60)]
    cuts = {}
    for prompt in prompts(tiers=["general", "aperiodic", "solvable"], lengths=lengths, problems=20):
        problem, trace = prompt.problem, prompt.problem.trace
        found = even_cuts(trace, parts)
        assert cuts.setdefault(problem.problem_id, found) == found
        assert (found, len(found)) == (sorted(set(found)), parts - 1)
        assert trace.opening <= found[0] <= found[-1] < len(trace)
        # A swap's second and third lines are the only copies into an ordinary variable.
        if problem.tier == "general":
            assert not any(trace.kinds[cut] == COPY and trace.targets[cut] < trace.variables for cut in found)


def test_a_variable_is_not_asked_for_before_it_arrives():
    lines = [(CONSTANT, 0, 1), (CONSTANT, 2, 5), (COPY, 0, 2), (CONSTANT, 0, 3), (CONSTANT, 1, 4), (COPY, 2, 1)]
    trace = Trace.from_lines(lines, 3, None, has_scratch=False)
    first, last = turns_of(render(Problem("own", "general", trace, (3, 4, 4)), load_format("python")), GENERATE, 2)
    assert (first.names, first.state, last.state) == (("a", "c"), (3, 5), (3, 4, 4))
    assert first.text.endswith("ANSWER: a = <value>; c = <value>")


def test_a_program_too_short_for_its_turns_is_refused():
    with pytest.raises(WorkbenchError, match="length 12 or more"):
        turns_of(prompts(lengths=3)[0], GENERATE, 5)
