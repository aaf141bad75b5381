"""`--effort`, with templates shaped like those of real models."""

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE
from tests.models.asking import ask, run
from tests.models.hf.tiny import EVERY_TURN, connected, local, save_tokenizer, speak

# Like gpt-oss: it prints any level, and has no switch.
PRINTS = "{{ 'Reasoning: ' + reasoning_effort | default('medium') }} " + EVERY_TURN
# Like Qwen3.
SWITCH = EVERY_TURN + "{% if enable_thinking is false %}<think></think>{% endif %}"
# A switch, and levels that it checks.
CHECKS = (
    "{% set level = reasoning_effort | default('high') %}"
    "{% if level not in ('low', 'high') %}{{ raise_exception('No.') }}{% endif %}"
    "{% if level == 'low' %}Briefly. {% endif %}" + SWITCH
)
# Like Mistral Small 4: `none` is one of its levels.
LEVEL_NONE = (
    "{% set level = reasoning_effort | default('none') %}"
    "{% if level not in ('none', 'high') %}{{ raise_exception('No.') }}{% endif %}[{{ level }}]" + EVERY_TURN
)
# Like Seed-OSS.
BUDGET = EVERY_TURN + "{% if thinking_budget == 0 %}(at once){% endif %}"
# Like LFM2.5: it speaks of thinking only to tidy earlier turns.
TIDIES = "{% set keep_past_thinking = false %}" + EVERY_TURN.replace("m.content", "m.content.split('</think>')[-1]")
ALWAYS = EVERY_TURN + "<think>\n"


@pytest.mark.parametrize(
    ("template", "effort", "prompt", "setting"),
    [
        (PRINTS, "low", "Reasoning: low user: a\nassistant: ", "low"),
        (PRINTS, "high", "Reasoning: high user: a\nassistant: ", "high"),
        (SWITCH, "none", "user: a\nassistant: <think></think>", "none"),
        (SWITCH, "minimal", "user: a\nassistant: ", "on"),
        (CHECKS, "low", "Briefly. user: a\nassistant: ", "low"),
        (CHECKS, "high", "user: a\nassistant: ", "on"),
        (CHECKS, "none", "user: a\nassistant: <think></think>", "none"),
        (LEVEL_NONE, "none", "[none]user: a\nassistant: ", "none"),
        (LEVEL_NONE, "high", "[high]user: a\nassistant: ", "high"),
        (BUDGET, "none", "user: a\nassistant: (at once)", "none"),
        (TIDIES, "none", "user: a\nassistant: ", None),
    ],
)
def test_an_effort_reaches_the_template_and_keys_the_calls(folder, template, effort, prompt, setting):
    save_tokenizer(folder, chat_template=template)
    model = connected(folder, effort=effort)
    assert model._chat_text([{"role": "user", "content": "a"}]) == prompt
    assert model.settings(GENERATE).get("effort") == setting


@pytest.mark.parametrize(
    ("template", "effort", "message"),
    [
        (PRINTS, "none", "Choose from low, medium, high."),
        (PRINTS, "max", "Choose from low, medium, high."),
        (CHECKS, "medium", "Choose from none, low, high."),
        (TIDIES, "low", "no such switch"),
        (ALWAYS, "none", "no such switch"),
    ],
)
def test_an_effort_that_the_model_does_not_have_is_refused(folder, template, effort, message):
    save_tokenizer(folder, chat_template=template)
    with pytest.raises(WorkbenchError, match=message):
        connected(folder, effort=effort)


def test_no_effort_is_refused_once_a_model_with_no_switch_is_seen_to_think(folder, monkeypatch):
    tokenizer = save_tokenizer(folder, chat_template=TIDIES)
    thought, answer = " ".join(f"Line {number} is next." for number in range(8)), "ANSWER: A</s>"
    speak(
        monkeypatch, tokenizer, [answer, f"<think>\n</think>{thought}\n{answer}", f"<think>{thought}</think>{answer}"]
    )
    for _ in range(2):
        assert ask(local(folder, effort="none"), mode="choice").score.letter == "A"
    assert "Drop --effort none" in run(local(folder, effort="none"), mode="choice").failure


@pytest.mark.parametrize("opening", ["<seed:think>", "[THINK]", "<|START_THINKING|>", "<|channel>thought\n"])
def test_reasoning_that_any_template_opens_is_no_answer_until_it_is_closed(folder, monkeypatch, opening):
    speak(monkeypatch, save_tokenizer(folder, chat_template=EVERY_TURN + opening), ["ANSWER: A</s>"])
    assert ask(local(folder), mode="choice").outcome == "unparsed"
