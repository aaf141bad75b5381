"""Any Python function from prompt to reply, as a model."""

import inspect
import re
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Thread
from uuid import uuid4

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import Mode
from statebench_core.hashing import digest
from statebench_core.models.base import CallFailed, Channel, Model, Reply, Request
from statebench_core.models.labels import check_drawable, one_line

# Objects are told apart by address, which means nothing in another process.
_PROCESS = uuid4().hex


class FunctionModel(Model):
    free = False

    def __init__(self, function: Callable[..., str], version: str | None, timeout: float | None = None) -> None:
        self.name = f"function/{getattr(function, '__name__', type(function).__name__).strip('<>')}"
        if not version:
            raise WorkbenchError(
                'Give the function a version, as in version="1", and change it whenever the function changes. '
                "Stored replies are reused for the same name and version."
            )
        check_drawable("The function's name", self.name)
        check_drawable("The version", one_line(str(version)))
        self._version, self._timeout = str(version), timeout
        self.cached_as = f"{self.name} version {version}"
        self.identity, self._asked = _identity(function), _way_to_ask(function)

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        return {"revision": self._version}

    def answer(self, request: Request, channel: Channel) -> Reply:
        outcome: Future[str] = Future()
        if self._timeout:
            # Python cannot end a function from outside, so one that overruns is left behind on its thread.
            Thread(target=self._call, args=(request, outcome), daemon=True).start()
        else:
            self._call(request, outcome)
        if not wait([outcome], self._timeout).done:
            raise CallFailed(f"The function took longer than the timeout of {self._timeout:g} s.", maybe_billed=True)
        if isinstance(error := outcome.exception(), Exception):
            raise CallFailed(f"The function raised {type(error).__name__}: {error}") from error
        if error:
            raise WorkbenchError(f"{self.name} tried to end the program, with {error!r}. Make it return the reply.")
        if not isinstance(text := outcome.result(), str):
            raise WorkbenchError(f"{self.name} returned {type(text).__name__}. Make it return the reply as text.")
        return Reply(text)

    def _call(self, request: Request, outcome: "Future[str]") -> None:
        try:
            outcome.set_result(self._asked(request))
        except BaseException as error:
            outcome.set_exception(error)


def _way_to_ask(function: Callable[..., str]) -> Callable[[Request], str]:
    """It gets the messages as a list if its first parameter is annotated as one, or a later one is named `messages`.

    A first parameter of that name alone gets text, as it always has.
    """
    with suppress(ValueError):
        parameters = list(inspect.signature(function).parameters.values())
        if parameters and re.match(r"(<class '|typing\.)?(list|List)\b", str(parameters[0].annotation)):
            return lambda request: function(request.chat)
        if any(each.name == "messages" for each in parameters[1:]):
            return lambda request: function(request.text, messages=request.chat)
    return lambda request: function(request.text)


def _identity(function: Callable[[str], str]) -> str:
    """Differs between two functions of one name: by module, by code, or by the object that they are tied to."""
    code = getattr(function, "__code__", None)
    constants = [value for value in getattr(code, "co_consts", ()) if isinstance(value, str | int | float)]
    parts = [
        getattr(function, "__module__", ""),
        getattr(code, "co_code", ""),
        getattr(code, "co_names", ""),
        constants,
    ]
    if (owner := getattr(function, "__self__", None)) is None and getattr(function, "__closure__", None):
        owner = function
    if owner is not None:
        parts += [_PROCESS, id(owner)]
    return digest(*parts)[:12]
