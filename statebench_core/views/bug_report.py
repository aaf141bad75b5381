"""One wrong answer as a Markdown file for a colleague. It holds no key and no server's address."""

import re
import shlex
from pathlib import Path, PureWindowsPath

import orjson

from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.asking.protocol import without_question
from statebench_core.formats.bug_file import REPORT_MARK, problem_block
from statebench_core.models.keys import redact
from statebench_core.running.asking_again import settings_of
from statebench_core.settings import as_flags
from statebench_core.store.condition import short_name
from statebench_core.store.trial import Trial
from statebench_core.views.plain_words import way_of_asking

USUAL_NAME = "bug-report.md"
_ADDRESS = re.compile(r"\bhttps?://\S+")
_PUNCTUATION = re.compile(r"([\\`*_\[\]<>#|~&!$])")


def _fenced(text: str, language: str = "text") -> str:
    """The fence is longer than any run of backticks in the text, which therefore cannot end it."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def _literal(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\1", " ".join(text.split()))


def _public_name(model: str) -> str:
    """A model in a folder is named without the path to it. A name on the hub has at most one slash."""
    provider, _, place = model.partition("/")
    is_on_the_hub = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", place) and not Path(place).is_dir()
    return model if provider != "hf" or is_on_the_hub else f"hf/{PureWindowsPath(place).name}"


def _settings(trial: Trial) -> str:
    setup = trial.condition.setup
    stored = {name: value for name, value in orjson.loads(setup.settings).items() if not _ADDRESS.search(str(value))}
    lines = {"model": _public_name(setup.model), "mode": setup.mode, "variant": setup.variant, **stored}
    lines |= {"protocol": setup.protocol.label, "answered at": trial.call and trial.call.answered_at}
    return "\n".join(f"{name}: {value}" for name, value in lines.items() if value not in (None, ""))


def _repeating(trial: Trial, file_name: str) -> list[str]:
    model = _public_name(trial.model)
    flags = as_flags(settings_of(trial.condition.setup))
    advice = "Run this in the folder that holds this file. It asks the program below again, and tries to shrink it."
    if model.startswith("function/"):
        advice += " The model was a Python function, so put a model's name in place of MODEL."
        model = "MODEL"
    if model.startswith("hf/") and model != trial.model:
        advice += " The model was in a folder, so put your own path to it after `hf/`."
    if trial.mode != GENERATE.name:
        advice += " The model picked among options here, and the command has it write its answer instead."
    if model.startswith(("server/", "ollama/")):
        advice += " The server's address is left out of this file: add yours with `--base-url`."
    file_name = f"./{file_name}" if file_name.startswith("-") else file_name
    return [advice, _fenced(shlex.join(["statebench", "shrink", model, file_name, *flags]), "sh")]


def bug_report(trial: Trial, remark: str = "", file_name: str = USUAL_NAME) -> str:
    """`remark` is what shrinking found, if it was run."""
    prompt, setup = trial.prompt(), trial.condition.setup
    sent = [(message.role, message.content) for message in trial.messages()]
    if not setup.chats and trial.mode == GENERATE.name:
        sent = [("text to continue", without_question(sent[0][1], prompt.prefix))]
    truth = trial.key.spelled(trial.answer)
    mistakes = [
        f"{name} is {true}, and it said {given or 'nothing'}"
        for name, given, true in zip(trial.key.names, trial.score.reading or (), truth, strict=False)
        if given != true
    ]
    remark = remark.replace(short_name(trial.model), short_name(_public_name(trial.model)))
    reasoning = trial.call.reply.reasoning if trial.call else ""
    parts = [
        f"{REPORT_MARK}: {_literal(short_name(_public_name(trial.model)))} loses track of a value",
        _literal(f"{'; '.join(mistakes) or f'Its answer was {trial.outcome}'}. {remark}"),
        "## What was sent",
        _literal(f"The model was {way_of_asking(setup)}."),
        *(f"{role.capitalize()}:\n\n{_fenced(text)}" for role, text in sent),
        "## The reply",
        f"Its reasoning:\n\n{_fenced(reasoning)}\n\nIts answer:" if reasoning else "",
        _fenced(trial.reply),
        "## The right answer",
        _fenced(prompt.completion),
        "## The model and its settings",
        _fenced(_settings(trial)),
        "## To repeat it",
        *_repeating(trial, file_name),
        problem_block(prompt, trial.recipe),
    ]
    return redact("\n\n".join(filter(None, parts))) + "\n"
