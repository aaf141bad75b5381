"""Where the user's data and the bundled files live."""

import os
from pathlib import Path

from platformdirs import user_data_path

DEMO_VARIABLE = "STATEBENCH_DEMO"
LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
_PACKAGE = Path(__file__).resolve().parent


def home() -> Path:
    chosen = os.environ.get("STATEBENCH_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("statebench-workbench", appauthor=False)


def app_folder() -> Path:
    """Holds app.py, pages/ and sample_data/: inside the package once installed, beside it in a checkout."""
    installed = _PACKAGE / "bundled"
    return installed if installed.is_dir() else _PACKAGE.parent


def sample_data() -> Path:
    return app_folder() / "sample_data"
