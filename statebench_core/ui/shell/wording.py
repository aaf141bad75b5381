"""Messages name flags and commands. In the app they name the controls that do the same."""

import re

from statebench_core.datasets.build.options import BuildOptions
from statebench_core.formats.choices import RowChoice
from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import offered
from statebench_core.studies.search import Search

_PHRASES = {
    r"use `statebench run`": "use Sweep on the Probe page",
    r"`statebench run`": "Sweep on the Probe page",
    r"`statebench models \w+` lists": "Settings lists",
    r"`statebench export`": "Export, under Runs on the Curves page",
    r"[Uu]se --no-chat": "switch off “Use the chat template” under Settings",
    r"--no-sealed": "“As published by Ai2”",
    r",? or (?:report|see) the recorded \w+ with --samples": "",
    r" \(--overwrite\)": "",
    r"type it under Settings in the app": "type it under Settings",
    r"use --mode (\w+) or --mode (\w+)": r"set “Mode” to \1 or \2",
    r"use --(mode|effort) (\w+)": r"set --\1 to \2",
}


def in_the_apps_words(message: str) -> str:
    for phrase, replacement in _PHRASES.items():
        message = re.sub(phrase, replacement, message)
    for field in (field for record in (RunSettings, Search, RowChoice, BuildOptions) for field in offered(record)):
        control = f"“{field.setting.label}”"
        message = message.replace(f", as in {field.flag} ", f" in the box {control}, as in ")
        message = re.sub(rf"(?<![\w-]){field.flag}(?![\w-])", control, message)
    return message
