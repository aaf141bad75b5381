"""The messages of a trial as they were sent, and how the replies in a conversation held up."""

from markupsafe import Markup

from statebench_core.analysis.drift import ScoredTurn, drift_sentence, scored_turns
from statebench_core.formats.asking.protocol import Message, without_question
from statebench_core.store.trial import Trial
from statebench_core.views.html.markup import badge, folded, note, stack, table, tag
from statebench_core.views.html.problem import text_block, value_cell


def sent_messages(trial: Trial) -> Markup:
    messages, setup = trial.messages(), trial.condition.setup
    prompt = trial.prompt()
    if not setup.chats and not trial.options:
        text = without_question(messages[0].content, prompt.prefix)
        guidance = note("The model was then given each assertion in turn, and filled in its value.")
        return stack(text_block(text, prompt), guidance)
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


def drift_table(trial: Trial) -> Markup:
    """Empty unless the trial is a conversation that got beyond its first turn."""
    if not trial.earlier_turns:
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
