"""The formats that controls offer: the built-in ones, and those that the user has saved."""

from contextlib import suppress

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, format_from_text, load_format
from statebench_core.store.texts import Text
from statebench_core.store.trial import Trial
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.workspace import keep_text, workspace

FORMAT_TEXT, OF_TRIAL = "format", "trial-"


def save_format(text: str) -> str:
    """Under the name that the text gives it. Returns its id."""
    return keep_text(FORMAT_TEXT, text, format_from_text(text).name)


def delete_format(name: str) -> None:
    """It leaves every control, the ones on this page included."""
    texts = workspace().store.texts
    gone = {text.text_id for text in texts.named(FORMAT_TEXT) if text.name == name}
    texts.forget_name(FORMAT_TEXT, name)
    naming = {key: values for key, values in address().choices.items() if key != "editor_text" and gone & set(values)}
    address().go({key: [each for each in values if each not in gone] or None for key, values in naming.items()})


def saved_formats() -> dict[str, Text]:
    """By id, with labels for names. One that was saved over stays only for the addresses that name it."""
    try:
        saved = workspace().store.texts.named(FORMAT_TEXT)
    except WorkbenchError:
        # The pages that show results say what is wrong with the store. The lessons do without it.
        return {}
    latest = {text.name: text for text in saved}
    asked = {value for values in address().choices.values() for value in values}
    offered = {}
    for text in saved:
        if text is latest[text.name]:
            offered[text.text_id] = text._replace(name=f"{text.name} (yours)")
        elif text.text_id in asked:
            offered[text.text_id] = text._replace(name=f"{text.name} (yours, saved over: {text.text_id[:4]})")
    return offered


def _formats_of_trials() -> dict[str, Format]:
    """A trial holds its format, so an address can name one that was never saved here."""
    found = {}
    for key in {value for values in address().choices.values() for value in values if value.startswith(OF_TRIAL)}:
        with suppress(WorkbenchError):
            found[key] = workspace().results.trial(key.removeprefix(OF_TRIAL)).format
    return found


def format_labels() -> dict[str, str]:
    """By id, as options for a control."""
    labels = {name: name for name in BUILTIN_FORMATS} | {key: text.name for key, text in saved_formats().items()}
    return labels | {key: f"{format.name} (from a run)" for key, format in _formats_of_trials().items()}


def format_by_id(key: str) -> Format:
    """For a key of `format_labels`. What an address says is never taken for a path."""
    if key in BUILTIN_FORMATS:
        return load_format(key)
    return _formats_of_trials()[key] if key.startswith(OF_TRIAL) else format_from_text(saved_formats()[key].body)


def format_id_of(trial: Trial) -> str:
    """The key of `format_labels` that gives a trial's format."""
    offered = (*BUILTIN_FORMATS, *saved_formats())
    same = (key for key in offered if trial.format.fingerprint.startswith(format_by_id(key).fingerprint))
    return next(same, f"{OF_TRIAL}{trial.trial_id}")
