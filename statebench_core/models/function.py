"""Any Python function from prompt to reply, as a model."""

from collections.abc import Callable

from statebench_core.errors import WorkbenchError
from statebench_core.formats.modes import Mode
from statebench_core.models.base import CallFailed, Channel, Model, Reply, Request


class FunctionModel(Model):
    free = False

    def __init__(self, function: Callable[[str], str], version: str | None) -> None:
        self.name = f"function/{getattr(function, '__name__', type(function).__name__).strip('<>')}"
        if not version:
            raise WorkbenchError(
                'Give the function a version, as in version="1", and change it whenever the function changes. '
                "Stored replies are reused for the same name and version."
            )
        self._function, self._version = function, str(version)

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        return {"revision": self._version}

    def answer(self, request: Request, channel: Channel) -> Reply:
        try:
            text = self._function(request.text)
        except Exception as error:
            raise CallFailed(f"The function raised {type(error).__name__}: {error}") from error
        if not isinstance(text, str):
            raise WorkbenchError(f"{self.name} returned {type(text).__name__}. Make it return the reply as text.")
        return Reply(text)
