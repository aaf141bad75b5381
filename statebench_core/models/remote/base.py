"""What all remote models share: keys, limits, deadlines and the handling of faults."""

import json
import math
import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import httpx2

from statebench_core.errors import WorkbenchError, unknown
from statebench_core.formats.asking.modes import Mode
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import (
    GENEROUS_CAP,
    CallFailed,
    Channel,
    Model,
    ModelOptions,
    Reply,
    Request,
    Size,
    Stopped,
    TooLong,
)
from statebench_core.models.judging import MOST_SHARE, judged, reached_cap
from statebench_core.models.keys import KEY_VARIABLES, OTHER_SERVER, find_key, redact
from statebench_core.models.labels import made_drawable
from statebench_core.models.remote.addresses import http_client, is_loopback
from statebench_core.models.remote.endings import Ending, Usage, as_count, known_finish
from statebench_core.models.remote.faults import Fault, Refused, verdict
from statebench_core.models.remote.gateways import (
    CACHE_FIELD,
    NO_REPLAY_HEADERS,
    no_replay_fields,
    predates_request,
    says_replayed,
)
from statebench_core.models.remote.pacing import Pacer

DEFAULT_TIMEOUT = 1_800.0
# Reasoning models can be silent for minutes. Whoever expects a longer silence sets a timeout.
LONGEST_SILENCE = 600.0
LOOKUP_TIMEOUT = 10.0
# Our count of a stream's tokens is rough. Where no budget depends on it, a stream may run to this multiple of its cap.
_UNPRICED_OVERRUN = 2


@dataclass(frozen=True)
class Limits:
    input: int | None = None
    output: int | None = None
    efforts: tuple[str, ...] | None = None
    window: int | None = None
    """What input and output share."""


class RemoteModel(Model):
    provider: str
    address_variable = ""
    """The environment variable by which the SDK can be sent elsewhere."""
    efforts: tuple[str, ...]
    known_limits: tuple[tuple[str, Limits], ...] = ()
    """By the start of the model's id. An unknown model is left to its provider to judge."""
    optional_fields: tuple[str, ...] = ()
    """Fields of a request that do not change the reply, and that `_stream` leaves out once they are `rejected`."""
    concurrency = 8
    free = False
    asks_first = can_change_unseen = takes_lower_cap = True

    def __init__(self, model_id: str, options: ModelOptions) -> None:
        self.name, self.model_id, self.options = f"{self.provider}/{model_id}", model_id, options
        self.limits = next((limits for start, limits in self.known_limits if model_id.startswith(start)), Limits())
        self._address = redact(os.environ.get(self.address_variable, "").partition("?")[0].rstrip("/"))
        self.rejected: set[str] = set()
        self.effort = options.effort
        if self.effort and self.effort not in (efforts := self.limits.efforts or self.efforts):
            raise unknown(f"effort for {self.name}:", options.effort, efforts)
        self.max_output_tokens = options.max_output_tokens or min(GENEROUS_CAP, self.limits.output or GENEROUS_CAP)
        if self.max_output_tokens > (self.limits.output or self.max_output_tokens):
            raise WorkbenchError(f"{self.name} writes at most {self.limits.output:,} tokens. Lower the output cap.")
        self.set_window(options.context_window or self.limits.window)
        self.timeout = options.timeout or DEFAULT_TIMEOUT
        self.idle_timeout = options.timeout or LONGEST_SILENCE
        holder = OTHER_SERVER if options.is_other_server else self.provider
        self._key_variable = KEY_VARIABLES.get(holder, ("the server's access settings",))[0]
        self._key = (options.api_key or "").strip() or find_key(holder)
        # The HTTP library would quote such a key in its own error, escaped so that `redact` misses it.
        if self._key and not (self._key.isascii() and self._key.isprintable() and " " not in self._key):
            raise WorkbenchError(f"The key for {self.name} has spaces or odd characters. Copy it again.")

    def set_window(self, window: int | None) -> None:
        """Unless the user chose a cap, the prompt keeps at least half of the window."""
        self.window = window
        if window and not self.options.max_output_tokens:
            self.max_output_tokens = max(1, min(self.max_output_tokens, window // 2))

    @property
    def address(self) -> str:
        return self._address

    @property
    def may_ignore_cap(self) -> bool:
        return bool(self.address)

    def cap_for(self, request: Request) -> int:
        return request.output_cap or self.max_output_tokens

    def _against_replay(self, request: Request) -> dict[str, Any]:
        """As keywords of the SDKs. A provider's own service replays nothing."""
        if not (request.refuses_replay and self.address):
            return {}
        fields = {} if CACHE_FIELD in self.rejected else no_replay_fields()
        return {"extra_headers": NO_REPLAY_HEADERS, "extra_body": fields}

    def _direct_client(self) -> httpx2.Client | None:
        """For an SDK that has been sent to this machine. With None, it uses its own."""
        address = os.environ.get(self.address_variable, "")
        return http_client(address, self.idle_timeout) if is_loopback(address) else None

    @abstractmethod
    def _open_client(self, key: str) -> Any: ...

    @abstractmethod
    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Ending | None:
        """Emit the text, and return how it ended with its usage; None if the terminal event never came."""

    @abstractmethod
    def _list_ids(self) -> Iterable[str]: ...

    @cached_property
    def client(self) -> Any:
        if not self._key and self.provider in ("openai", "anthropic", "google"):
            raise WorkbenchError(
                f"{self.name} needs a key. Set {self._key_variable} in the environment or in .env, "
                "or type it under Settings in the app."
            )
        return self._open_client(self._key or "none")

    def check_access(self) -> None:
        self.client  # noqa: B018 - raises if the key is missing

    def offered(self) -> list[str]:
        """The models that this key or server can use."""
        with self.looking_up():
            return sorted(f"{self.provider}/{model_id}" for model_id in self._list_ids())

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        settings = {
            "address": self.address,
            "effort": self.effort,
            "max_output_tokens": self.max_output_tokens,
        }
        return {name: value for name, value in settings.items() if value}

    def size(self, request: Request) -> Size:
        tokens = estimate_tokens(request.text)
        if self.limits.input and tokens > self.limits.input:
            return Size(tokens, overflow=f"About {tokens:,} prompt tokens exceed the limit of {self.limits.input:,}.")
        return Size.within(self.window, tokens, self.max_output_tokens)

    def answer(self, request: Request, channel: Channel) -> Reply:
        try:
            with self._judged():
                return self._reply(request, channel)
        except Refused as refusal:
            return Reply(str(refusal), finish="refused")
        except TooLong as overflow:
            raise self._blamed(overflow, request) from None

    def _blamed(self, overflow: TooLong, request: Request) -> Exception:
        """A server that hides its window may turn down even a short prompt, since it leaves no room for the cap."""
        if self.window:
            return overflow
        numbers = [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]{2,11}", str(overflow))]
        at_most = MOST_SHARE * estimate_tokens(request.text)
        if any(max(at_most, 1_000) < number < self.max_output_tokens for number in numbers):
            return WorkbenchError(
                f"The window of {self.name} is smaller than the output cap of {self.max_output_tokens:,}: {overflow} "
                "Lower the cap with --max-output-tokens, or give the window with --context-window."
            )
        return TooLong(
            f"{overflow} If the prompt itself fits, lower --max-output-tokens.", maybe_billed=overflow.maybe_billed
        )

    def _reply(self, request: Request, channel: Channel) -> Reply:
        ending, pacer = self._adapted_stream(request, channel)
        if ending is None:
            raise Fault("The stream ended before the reply was complete.")
        if not (finish := known_finish(ending.reason)):
            raise Fault(f"The reply ended with {ending.reason!r:.60}, so it may not be whole.")
        text, reasoning = self._without_key("".join(channel.text)), self._without_key("".join(channel.reasoning))
        counts = ending.usage.largest_reading(has_text=bool(text.strip()))
        is_carried = request.in_conversation and ending.items
        carried = self._without_key(json.dumps(ending.items)) if is_carried else ""
        is_old = predates_request(as_count(ending.created), pacer.headers, pacer.seconds)
        return Reply(
            text,
            reasoning,
            finish,
            carried=carried,
            answered_by=self._as_label(ending.model),
            host=self._as_label(", ".join(ending.hosts)),
            replayed=says_replayed(pacer.headers) or is_old,
            **counts,
        )

    def _as_label(self, said: object) -> str | None:
        return made_drawable(self._without_key(str(said))) if said else None

    def _adapted_stream(self, request: Request, channel: Channel) -> tuple[Ending | None, Pacer]:
        """A request that is turned down for an optional field costs nothing, and is sent again without it."""
        optional = (*self.optional_fields, CACHE_FIELD) if request.refuses_replay else self.optional_fields
        while True:
            offered = [field for field in optional if field not in self.rejected]
            pacer = Pacer(self.timeout, channel, self._longest_stream(request))
            try:
                ending = self._stream(request, channel, pacer)
            except Exception as error:
                # Ending a stream may leave half an event, which cannot be read.
                if pacer.overrun_tokens:
                    ending = None
                elif unwanted := Fault.of(error).rejected_field(offered):
                    self.rejected.add(unwanted)
                    channel.restart()
                    continue
                else:
                    raise
            if pacer.overrun_tokens and ending is None:
                ending = Ending("length", Usage(output=pacer.overrun_tokens))
            return ending, pacer

    def _longest_stream(self, request: Request) -> float:
        """In tokens. Our count is rough, so a service that is known to keep to the cap is left to do that itself."""
        if not self.may_ignore_cap:
            return math.inf
        return request.output_cap or _UNPRICED_OVERRUN * self.max_output_tokens

    def judged(self, request: Request, reply: Reply) -> Reply:
        reply = judged(request, reply, self.max_output_tokens, self.window)
        if reply.finish == "complete" and reached_cap(reply, request.output_cap):
            reply = replace(reply, finish="cut-off")
        # What was cut off may lack its signature, and then only the text goes back.
        return reply if reply.finish == "complete" else replace(reply, carried="")

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[hidden]") if self._key and len(self._key) >= 12 else text

    @contextmanager
    def _judged(self) -> Iterator[None]:
        try:
            yield
        except (Stopped, TooLong, CallFailed, WorkbenchError):
            raise
        except Exception as error:
            fault = Fault.of(error)
            fault.message = redact(fault.message, self._key)
            # The SDK's own exception is dropped, because it holds the request and so the key.
            raise verdict(fault, self.name, self._key_variable) from None

    @contextmanager
    def looking_up(self) -> Iterator[None]:
        """For requests made before a run, where any fault is a reason not to start."""
        try:
            with self._judged():
                yield
        except (Stopped, WorkbenchError):
            raise
        except Exception as error:
            raise WorkbenchError(
                f"Could not reach {self.address or self.provider}. {error} Check the address and that it is running."
            ) from None
