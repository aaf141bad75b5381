"""A trial: the reply, what was read from it, and the truth."""

from collections.abc import Callable

import orjson
from markupsafe import Markup

from statebench_core.analysis.diagnosis import diagnose
from statebench_core.formats.asking.modes import LETTERS
from statebench_core.models.base import is_algorithm
from statebench_core.models.judging import is_another
from statebench_core.models.pricing import dollars
from statebench_core.running.plan import Plan
from statebench_core.scoring.reply_text import split_reasoning
from statebench_core.store.trial import Trial
from statebench_core.studies.slips.rates import log_of
from statebench_core.views.html.logs import log_view
from statebench_core.views.html.markup import badge, facts, folded, note, stack, table, tag
from statebench_core.views.html.messages import drift_table, sent_messages
from statebench_core.views.html.problem import compact_prompt_block, text_block, value_cell

ALGORITHM_NOTE = "An algorithm, not a language model."
_REPLY_CHARACTERS = 30_000


def plan_facts(plan: Plan, word: Callable[[str], str] | None = str) -> Markup:
    """`word` rewords the plan's sentences. With None they are left out."""
    summary = {label: value for label, value in plan.summary().items() if label not in plan.remarks}
    heading = note(f"{summary.pop('Model')}, {summary.pop('Mode')} mode")
    problems = [note(summary.pop("Problems"))] if "Problems" in summary else []
    return stack(heading, *problems, facts(summary), *(note(word(remark)) for remark in plan.remarks.values() if word))


def reply_block(text: str, reasoning: str) -> Markup:
    inline, final = split_reasoning(text)
    thoughts = (reasoning + inline).strip()
    summary = f"Reasoning ({len(thoughts):,} characters)"
    return stack(
        folded(summary, text_block(thoughts, limit=_REPLY_CHARACTERS)) if thoughts else "",
        text_block(final.strip(), limit=_REPLY_CHARACTERS) if final.strip() else "",
    )


def _reading_table(trial: Trial) -> Markup:
    key, reading = trial.key, trial.score.reading
    if not reading:
        return table(["Variable", "Truth"], zip(key.names, key.spelled(key.answer), strict=True))
    causes = {mistake.name: f"{mistake.cause}: {mistake.explanation}" for mistake in diagnose(trial)}
    header = ["Variable", "Model", "Truth", "Why"] if causes else ["Variable", "Model", "Truth"]
    rows = [
        [name, value_cell(given, true), tag("span", true, css="mono"), note(causes.get(name, ""))][: len(header)]
        for name, given, true in zip(key.names, reading, key.spelled(key.answer), strict=True)
    ]
    for name, given in trial.score.strangers:
        rows.append([name, value_cell(given, ""), "–", note(causes[name])])
    return table(header, rows)


def _reading_across(trial: Trial) -> Markup:
    key, reading = trial.key, trial.score.reading
    truth = key.spelled(key.answer)
    rows = [[tag("b", "Model"), *map(value_cell, reading, truth)]] if reading else []
    return table(["", *key.names], [*rows, [tag("b", "Truth"), *map(value_cell, truth, truth)]])


def _option_scores(trial: Trial) -> Markup:
    scores = trial.call.reply.option_scores if trial.call else ()
    rows = [
        [
            f"{letter}\u00a0✓" if option == trial.answer else letter,
            tag("span", ", ".join(trial.key.spelled(option)), css="mono"),
            f"{total / tokens:.3f}" + (" ← picked" if letter == trial.score.letter else ""),
        ]
        for letter, option, (total, tokens) in zip(LETTERS, trial.options, scores, strict=False)
    ]
    return table(["", "Option", "Log-probability per token"], rows) if rows else Markup()


def _usage(trial: Trial) -> str:
    parts = [f"{'' if trial.tokens_exact else 'about '}{trial.tokens:,} prompt tokens"]
    if trial.call:
        reply = trial.call.reply
        if trial.call.earlier and reply.input_tokens:
            asides = ", with the side questions" * trial.protocol.side_questions
            parts.append(f"over all {len(trial.earlier_turns) + 1} turns{asides}: {reply.input_tokens:,} input tokens")
        parts.append(f"{reply.output_tokens:,} output tokens" if reply.output_tokens else "")
        effort = orjson.loads(trial.settings).get("effort")
        if effort or reply.reasoning_tokens:
            measured = "not reported" if reply.reasoning_tokens is None else f"{reply.reasoning_tokens:,}"
            parts.append(f"effort requested: {effort or 'default'}, reasoning tokens: {measured}")
        parts.append(f"answered by {reply.answered_by}" if is_another(trial.model, reply.answered_by) else "")
        parts.append(f"served by {reply.host}" if reply.host else "")
        parts.append("replayed from a gateway's cache" if reply.replayed else "")
        parts.append(f"made on {trial.call.answered_at[:10]}")
        parts.append("" if trial.call.seconds is None else f"{trial.call.seconds:.1f} s")
        parts.append(dollars(trial.call.cost) if trial.call.cost else "")
    return " · ".join(filter(None, [f"{trial.mode} mode", trial.protocol.label, *parts]))


def answer_card(trial: Trial, with_messages: bool = False, word: Callable[[str], str] = str) -> Markup:
    reply, log = trial.call.reply if trial.call else None, log_view(trial)
    written = reply_block(reply.text, reply.reasoning) if reply and (reply.text or reply.reasoning) else ""
    return stack(
        tag("div", badge(trial.outcome), trial.model, css="heading"),
        note(ALGORITHM_NOTE) if is_algorithm(trial.model) else "",
        tag("div", word(trial.score.detail)) if trial.score.detail else "",
        log,
        folded("The reply as it came", written) if log and log_of(trial).checked else written,
        _reading_table(trial),
        _option_scores(trial),
        drift_table(trial),
        folded("What was sent", sent_messages(trial)) if with_messages else "",
        note(_usage(trial)),
        css="card",
    )


def trial_view(trial: Trial, word: Callable[[str], str] = str) -> Markup:
    everyone = trial.variables + trial.condition.family.newcomers
    about = note(f"{trial.format.name} · {everyone} variables · length {trial.length:,}")
    sent = stack(tag("div", badge(trial.tier), about, css="heading"), sent_messages(trial), css="card")
    return tag("div", sent, answer_card(trial, word=word), css="columns")


def side_by_side(trials: dict[str, Trial]) -> Markup:
    """One problem in several formats, each with the model's answer under it."""
    cards = (
        stack(
            tag("div", name, badge(trial.outcome), css="heading"),
            compact_prompt_block(trial.prompt()),
            _reading_across(trial),
            css="card",
        )
        for name, trial in trials.items()
    )
    return tag("div", *cards, css="columns slide")
