"""The replies to a student's answers."""

from statebench_core.formats.loading import load_format
from statebench_core.problems.problem import make_problem
from statebench_core.scoring.logs.checking import EXTRA
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching import lessons, logged, newcomers
from statebench_core.teaching.feedback import feedback


def test_a_person_who_is_named_twice_is_said_to_be():
    story = newcomers.story(0, upfront=False)
    first, second, *others = story.names
    answer = "; ".join(
        [f"{second} = office", f"{first} = office", f"{second} = library", *(f"{name} = office" for name in others)]
    )
    message = newcomers.roll_call_feedback(story, answer).message
    assert f"You named {second} more than once" in message
    assert "left out" not in message


def test_no_log_has_an_invented_line_hidden_among_those_shown():
    assert len(logged.exercises()) >= 3
    for trial in logged.exercises():
        log = log_of(trial)
        up_to_the_last_line = log.steps[: log.steps.index(log.checked[-1])]
        assert EXTRA not in [step.verdict for step in up_to_the_last_line]


def test_lines_invented_after_the_program_are_counted():
    for trial in logged.exercises():
        invented = [step.verdict for step in log_of(trial).steps].count(EXTRA)
        expected = {0: "whole log", 1: "one more line"}.get(invented, f"{invented} more lines")
        assert expected in logged.log_remark(trial)


def test_two_people_may_be_given_one_place():
    stories = (newcomers.story(seed, upfront=False) for seed in range(50))
    story = next(each for each in stories if len(set(each.problem.answer)) < len(each.names))
    places = {
        value: [name for name, own in zip(story.names, story.problem.answer, strict=True) if own == value]
        for value in story.problem.answer
    }
    answer = "; ".join(f"{' and '.join(names)} = {story.format.spell(value)}" for value, names in places.items())
    assert newcomers.roll_call_feedback(story, answer).correct


def test_feedback_names_the_line_at_which_a_value_was_really_set():
    problem = make_problem(lessons.teaching_spec(0, first_index=50).in_tier("r-trivial"))
    for register in range(3):
        given = tuple(1_000 if place == register else value for place, value in enumerate(problem.answer))
        assert feedback(problem, load_format("python"), given).line == problem.trace.first_writes[register]


def test_feedback_finds_a_skipped_line_in_a_program_with_no_spare_variable():
    problem = lessons.short_problem("solvable", seed=0, index=0)
    without_the_last_line = problem.trace.head(len(problem.trace) - 1).final_state
    assert "is skipped" in feedback(problem, load_format("python"), without_the_last_line).message
