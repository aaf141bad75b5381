"""Messages name a setting by its flag. In the app they name its control."""

import re

from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import offered
from statebench_core.studies.horizon.study import Search


def in_the_apps_words(message: str) -> str:
    for field in (*offered(RunSettings), *offered(Search)):
        control = f"“{field.setting.label}”"
        message = message.replace(f", as in {field.flag} ", f" in the box {control}, as in ")
        message = re.sub(rf"(?<![\w-]){field.flag}(?![\w-])", control, message)
    return message
