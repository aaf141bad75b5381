"""What `make install` runs: create .venv, install the workbench, then add torch where it has a wheel.

It needs only the standard library, and old Pythons must get as far as the version check.
"""

import shutil
import subprocess
import sys
from pathlib import Path

VENV = Path(".venv")
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
PINNED = ("--constraint", "constraints.txt")
TORCH_DOWNLOADS = {
    "default": "about 3 GB on Linux, where it comes with CUDA, and under 0.5 GB elsewhere",
    "cpu": "about 0.3 GB",
    "none": "left out",
}


def pip_install(*arguments: str) -> bool:
    # Wheels only: a build from source takes compilers and many minutes, and mostly fails in the end.
    command = [str(VENV / "bin" / "python"), "-m", "pip", "install", "--only-binary", ":all:", *arguments]
    return subprocess.call(command) == 0


def install(*arguments: str) -> bool:
    if pip_install(*PINNED, *arguments):
        return True
    print("\nThe tested versions could not be installed here. Trying the newest that have wheels.\n", flush=True)
    return pip_install(*arguments)


def tools_without_torch() -> list[str]:
    import tomllib

    extras = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    # transformers' server depends on torch.
    return [tool for tool in extras["dev"] if not tool.startswith("transformers")]


def main(torch: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Python 3.11 or newer is needed. Try: make run PYTHON=python3.11")
    if torch not in TORCH_DOWNLOADS:
        sys.exit(f"TORCH must be one of {', '.join(TORCH_DOWNLOADS)}.")
    print(f"The workbench is a download of about 0.4 GB. torch, for local models, is {TORCH_DOWNLOADS[torch]}.")
    if torch == "default":
        print("For less, press Ctrl-C and use `make run TORCH=cpu` or `make run TORCH=none`.")
    sys.stdout.flush()

    is_new = not (VENV / "bin" / "pip").exists()
    has_venv = not is_new or subprocess.call([sys.executable, "-m", "venv", str(VENV)]) == 0
    if not (has_venv and install("--editable", ".[notebook]", *tools_without_torch())):
        if is_new:
            # Otherwise the next try would keep this Python, whichever one it was given.
            shutil.rmtree(VENV, ignore_errors=True)
        sys.exit(
            "\nThe install failed; the cause is above. Check the network. If a package has no wheel, use a Python "
            "from 3.11 to 3.14, as in `make run PYTHON=python3.14`."
        )
    if torch == "none":
        return
    has_chosen_build = torch != "cpu" or install("--no-deps", "--index-url", CPU_INDEX, "torch>=2.9")
    if not (has_chosen_build and install("--editable", ".[local,dev]")):
        print(
            "\ntorch could not be installed; the cause is above. It has no wheel for Intel Macs or macOS 13.\n"
            "All but local models and training works without it. To try again: rm .venv/.installed"
        )


if __name__ == "__main__":
    main(sys.argv[1])
