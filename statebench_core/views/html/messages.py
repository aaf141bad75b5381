"""The messages of a trial as they were sent, and how the replies in a conversation held up."""

from collections.abc import Iterable

from markupsafe import Markup

from statebench_core.analysis.drift import ScoredTurn, drift_sentence, rewrites, scored_turns
from statebench_core.formats.asking.memory import sendable
from statebench_core.formats.asking.protocol import Message, without_question
from statebench_core.store.trial import AFTER, BEFORE, MEMORY, REWRITE, Trial
from statebench_core.views.html.markup import badge, folded, note, stack, table, tag
from statebench_core.views.html.problem import text_block, value_cell


def sent_messages(trial: Trial) -> Markup:
    messages, setup = trial.messages(), trial.condition.setup
    prompt = trial.prompt()
    if not setup.chats and not trial.options:
        text = without_question(messages[0].content, prompt.prefix)
        guidance = note("The model was then given each assertion in turn, and filled in its value.")
        return stack(text_block(text, prompt), guidance)
    if trial.protocol.memory or trial.protocol.side_questions:
        return _journal(trial)
    if len(messages) == 1:
        return text_block(messages[0].content, prompt)

    def block(message: Message, title: str) -> Markup:
        return stack(note(title), text_block(message.content, prompt if message.role == "user" else None))

    first_example = 1 if trial.protocol.system else 0
    first_turn = first_example + 2 * trial.protocol.shots
    parts = [block(message, "System") for message in messages[:first_example]]
    if examples := messages[first_example:first_turn]:
        shown = (block(each, "User" if each.role == "user" else "Assistant, as given") for each in examples)
        count = "1 solved example" if len(examples) == 2 else f"{len(examples) // 2} solved examples"
        parts.append(folded(count, stack(*shown)))
    for index, message in enumerate(messages[first_turn:]):
        turn = f", turn {index // 2 + 1}" if trial.protocol.turns > 1 else ""
        parts.append(block(message, f"User{turn}" if message.role == "user" else f"Model{turn}"))
    return stack(*parts)


def _exchange(messages: Iterable[tuple[str, str]]) -> Markup:
    return stack(*(stack(note(role.capitalize()), text_block(content)) for role, content in messages))


def _journal(trial: Trial) -> Markup:
    """A fold for each turn, with what the memory did before it. Its heading says what the rewrite lost."""
    found, parts, between, history = rewrites(trial), list[Markup](), list[Markup](), None
    titles = {BEFORE: "Asked on the side, before the rewrite", AFTER: "Asked on the side"}
    texts = trial.turn_texts()
    for call in filter(None, (*trial.journal, trial.call)):
        reply = ("assistant", call.reply.text)
        if call.purpose == REWRITE:
            history = call.messages
        elif call.purpose == MEMORY:
            between.append(folded("The memory's own call", _exchange([*call.messages, reply])))
        elif call.purpose in titles:
            between.append(folded(titles[call.purpose], text_block(call.reply.text)))
        else:
            number = len(parts)
            lost = found[number - 1].lost if 0 < number <= len(found) else []
            mark = tag("mark", f"the rewrite lost {', '.join(lost)}", css="wrong") if lost else ""
            earlier = note("After all the earlier messages:") if number and history is None else ""
            sent = _exchange([*sendable([*(history or ()), ("user", texts[number])]), reply])
            parts.append(folded(Markup(f"Turn {number + 1} ") + mark, stack(*between, earlier, sent)))
            between = []
    return stack(*parts, *between)


def drift_table(trial: Trial) -> Markup:
    """Empty unless the trial is a conversation that got beyond its first turn."""
    if not trial.earlier_turns or trial.protocol.quiet_turns:
        return Markup()
    turns, names = scored_turns(trial), trial.key.names

    def cells(scored: ScoredTurn) -> list[Markup | str]:
        if not scored.score.reading:
            return [""] * len(names)
        truth = map(trial.format.spell, scored.turn.state)
        stated = dict(zip(scored.turn.names, map(value_cell, scored.score.reading, truth), strict=True))
        return [stated.get(name, "") for name in names]

    rows = [
        [str(number), f"{scored.turn.statements:,}", badge(scored.score.outcome), *cells(scored)]
        for number, scored in enumerate(turns, 1)
    ]
    return stack(tag("div", drift_sentence(turns)), table(["Turn", "Up to", "", *names], rows))
