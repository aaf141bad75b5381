"""`server/`: any OpenAI-compatible chat server, such as vLLM, llama.cpp, LM Studio or a gateway."""

from collections.abc import Iterable
from contextlib import suppress
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

import httpx2

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import CHOICE, GENERATE, LIKELIHOOD, Mode
from statebench_core.models.base import CallFailed, Channel, ModelOptions, Reply, Request
from statebench_core.models.judging import check_prompt
from statebench_core.models.remote.addresses import checked_address
from statebench_core.models.remote.base import LOOKUP_TIMEOUT
from statebench_core.models.remote.chat_stream import read_completion
from statebench_core.models.remote.descriptions import Description, Inquiry
from statebench_core.models.remote.endings import Ending
from statebench_core.models.remote.faults import Fault
from statebench_core.models.remote.gateways import NO_REPLAY_HEADERS, says_replayed
from statebench_core.models.remote.pacing import Pacer
from statebench_core.models.remote.self_hosted import SelfHostedModel, raise_for_fault

_PROOF = "One, two, three, four, five"
# How servers say that they have no completions, or no `echo`.
_UNSUPPORTED = (400, 404, 405, 422, 500, 501)


class ServerModel(SelfHostedModel):
    provider = "server"
    efforts = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
    modes = (GENERATE, CHOICE, LIKELIHOOD)
    optional_fields = ("stream_options", "max_tokens", "chat_template_kwargs")

    def __init__(self, model_id: str, options: ModelOptions) -> None:
        if not options.base_url:
            raise WorkbenchError(
                "A server/ model needs the server's address, as in --base-url http://127.0.0.1:8000/v1."
            )
        super().__init__(model_id, options, options.base_url)
        if not urlsplit(checked_address(options.base_url)).path:
            self._address += "/v1"
        self._proven, self._proving = False, Lock()

    def _list_ids(self) -> Iterable[str]:
        listing = self.fetch(f"{self.address}/models")
        return [model["id"] for model in (listing if isinstance(listing, list) else listing["data"])]

    def connect(self, mode: Mode, channel: Channel) -> None:
        if not mode.has_reply and self.effort:
            raise WorkbenchError("The likelihood mode does no reasoning. Drop --effort, or use generate or choice.")
        window, self.statement = self._description(channel)
        self.set_window(self.window or window)
        if not mode.has_reply:
            self.max_output_tokens = 1

    def _description(self, channel: Channel) -> Description:
        if not self.options.context_window:
            patience = max(self.idle_timeout, LOOKUP_TIMEOUT)
            with self.looking_up():
                return Inquiry(self.address, self.model_id, self.fetch, patience, channel).describe()
        # With the window given, a plan needs nothing of the server, so one that is down or slow is no error yet.
        with suppress(WorkbenchError), self.looking_up():
            return Inquiry(self.address, self.model_id, self.fetch, LOOKUP_TIMEOUT, channel).describe()
        return Description(None, {})

    def _reply(self, request: Request, channel: Channel) -> Reply:
        return super()._reply(request, channel) if request.mode.has_reply else self._score(request)

    def _stream(self, request: Request, channel: Channel, pacer: Pacer) -> Ending | None:
        # Some servers know only the older name of the cap, and ignore the newer without a word.
        cap = "max_completion_tokens" if "max_tokens" in self.rejected else "max_tokens"
        body: dict[str, Any] = {"model": self.model_id, "messages": request.chat, cap: self.cap_for(request)}
        if "stream_options" not in self.rejected:
            body["stream_options"] = {"include_usage": True}
        if self.effort:
            body["reasoning_effort"] = self.effort
            # Older llama.cpp ignores that field, and hands only these to the chat template.
            if "chat_template_kwargs" not in self.rejected:
                body["chat_template_kwargs"] = {
                    "enable_thinking": self.effort != "none",
                    "reasoning_effort": self.effort,
                }
        if request.temperature is not None:
            body["temperature"] = request.temperature
        against_replay = self._against_replay(request)
        body |= against_replay.get("extra_body", {}) | {"stream": True}
        url, headers = f"{self.address}/chat/completions", against_replay.get("extra_headers")
        with self.client.stream("POST", url, json=body, headers=headers) as response:
            raise_for_fault(response)
            pacer.watch(response)
            return read_completion(response, channel)

    def _echo(self, texts: list[str], refuses_replay: bool = False) -> httpx2.Response:
        body = {"model": self.model_id, "prompt": texts, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
        headers = NO_REPLAY_HEADERS if refuses_replay else None
        response: httpx2.Response = self.client.post(f"{self.address}/completions", json=body, headers=headers)
        raise_for_fault(response)
        return response

    def _score(self, request: Request) -> Reply:
        self._prove_likelihood()
        response = self._echo([f"{request.text} {option}" for option in request.options], request.refuses_replay)
        document = response.json()
        echoes = _echoes_in(document)
        if len(echoes) != len(request.options) or not all(echoes):
            raise WorkbenchError(self._no_likelihood)
        check_prompt(request, max(map(len, echoes)), self.max_output_tokens, self.window)
        tails = [_covering(echo, f" {option}") for echo, option in zip(echoes, request.options, strict=True)]
        if not all(tails):
            raise CallFailed("The server's log-probabilities do not cover an option.", maybe_billed=True)
        scores = tuple((sum(tail), len(tail)) for tail in tails)
        return Reply(
            option_scores=scores,
            input_tokens=len(echoes[0]) - len(tails[0]),
            output_tokens=len(scores),
            answered_by=self._as_label(document.get("model")),
            host=self._as_label(document.get("provider")),
            replayed=says_replayed(response.headers),
        )

    def _prove_likelihood(self) -> None:
        """Part of the first call, so that it is retried like one and is never sent without room in the budget."""
        with self._proving:
            if self._proven:
                return
            try:
                echoes = _echoes_in(self._echo([_PROOF, _PROOF]).json())
            except (ValueError, LookupError, TypeError):
                echoes = []
            except Fault as fault:
                if fault.status not in _UNSUPPORTED:
                    raise
                echoes = []
            # Some servers accept `echo` and answer 200 with no more than the generated token, or with zeros.
            self._proven = len(echoes) == 2 and sum(_covering(echoes[0], _PROOF.removeprefix("One,"))) < 0
            if not self._proven:
                raise WorkbenchError(self._no_likelihood)

    @property
    def _no_likelihood(self) -> str:
        return (
            f"The server at {self.address} did not return the prompt's log-probabilities, which likelihood needs. "
            "Use the generate or choice mode, or serve the model with vLLM."
        )


def _echoes_in(document: dict[str, Any]) -> list[list[tuple[str, float | None]]]:
    """The tokens of each text with their log-probabilities, less the one token generated after it."""
    echoes = (choice["logprobs"] for choice in sorted(document["choices"], key=lambda choice: choice["index"]))
    return [list(zip(echo["tokens"], echo["token_logprobs"], strict=False))[:-1] for echo in echoes]


def _covering(echo: list[tuple[str, float | None]], ending: str) -> list[float]:
    """The last tokens' log-probabilities, back to the one in which `ending` starts; empty unless they spell it."""
    spelled = ""
    logprobs: list[float] = []
    for token, logprob in reversed(echo):
        if logprob is None:
            break
        spelled = token.replace("Ġ", " ").replace("▁", " ").replace("Ċ", "\n") + spelled
        logprobs.append(logprob)
        if len(spelled) >= len(ending):
            break
    return logprobs if spelled.endswith(ending) else []
