"""A loopback server that speaks each provider's wire protocol and says what a test scripts."""

import json
import re
from collections import deque
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Condition, Event, Thread

from statebench_core.formats.asking.modes import CHOICE, GENERATE
from statebench_core.formats.asking.protocol import Message
from statebench_core.formats.asking.turns import GOING_ON
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import parse_prompt
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import Channel, Request
from statebench_core.models.baselines import Baseline
from tests.models.wire import STREAMS, Said, fault_body

KEYS = {
    "OPENAI_API_KEY": "dummy-openai-4f9c2e71b8",
    "ANTHROPIC_API_KEY": "dummy-anthropic-7d1a90c3e5",
    "GOOGLE_API_KEY": "dummy-google-b62e48f017",
}
_CALL_PATHS = {
    "/v1/responses": "openai",
    "/v1/messages": "anthropic",
    "/v1/interactions": "google",
    "/v1/chat/completions": "server",
    "/v1/completions": "server",
    "/api/chat": "ollama",
}
_CAP_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")


def answer_as(baseline):
    """A function from a prompt in a built-in format to that baseline's reply."""

    def answer(text):
        format = next(format for format in map(load_format, BUILTIN_FORMATS) if text.startswith(format.instruction))
        parts = [
            re.split(r"\n\n(?:A\. |Work out |More will follow)", part)[0] for part in text.split(f"\n\n{GOING_ON}")
        ]
        prefix = "\n".join(part.strip() for part in parts)
        options = tuple(re.findall(r"^[A-E]\. (.+)$", text, re.MULTILINE))
        program = parse_prompt(prefix, format)
        names = format.names(program.registers - program.has_scratch, program.has_scratch)
        request = Request(CHOICE if options else GENERATE, (Message("user", text),), prefix, options, format, names)
        return Baseline(baseline).answer(request, Channel()).text

    return answer


right_answer = answer_as("exact")


@dataclass(frozen=True)
class Script:
    """How to answer one call. By default, rightly and at once."""

    text: str | Callable[[str], str] = right_answer
    reasoning: str = ""
    ending: str = "complete"
    """complete, cap, refusal or a fault's name; or with no terminal event cut (closed cleanly), drop, stall or
    pings; or abrupt, for a connection dropped after it."""
    fault: str | tuple | None = None
    """An HTTP error in place of a stream: see `wire.FAULTS`."""
    headers: tuple[tuple[str, str], ...] = ()
    raw: Callable[[str], str] | None = None
    """From the reply's text to the whole response, for shapes that `wire` does not make."""
    input_tokens: int | None = None
    output_tokens: int = 30
    reasoning_tokens: int = 0
    keeps_cap: bool = False
    """If `output_tokens` are more than the request's cap, the reply is cut off there."""
    latency: float = 0.0
    pause: float = 0.0
    """Seconds between the frames of the stream."""
    gate: Event | None = None
    """Nothing is sent until this is set."""


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict[str, str]
    body: dict
    query: str = ""

    @property
    def messages(self):
        """As pairs of role and text, whichever provider's shape they came in. Reasoning is left out."""
        system = next(filter(None, map(self.body.get, ("instructions", "system", "system_instruction"))), None)
        given = self.body.get("input") or self.body["messages"]
        messages = [("system", system)] if system else []
        for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
            role = item.get("role") or {"user_input": "user", "model_output": "assistant"}.get(item["type"])
            if role and isinstance(item["content"], str):
                messages.append((role, item["content"]))
            elif role:
                messages.append((role, "".join(part.get("text", "") for part in item["content"])))
        return messages

    @property
    def cap(self):
        places = self.body | self.body.get("generation_config", {}) | self.body.get("options", {})
        return next(filter(None, map(places.get, _CAP_FIELDS)))

    @property
    def is_probe(self):
        """Whether it asks gateways not to replay, as a gate and the server check do."""
        return "cf-aig-skip-cache" in self.headers

    @property
    def prompt(self):
        """All that the user has said about the problem in hand."""
        if "prompt" in self.body:
            return self.body["prompt"]
        said = [text for role, text in self.messages if role == "user"]
        start = max(index for index, text in enumerate(said) if not text.startswith(GOING_ON))
        return "\n\n".join(said[start:])


class StandIn:
    """A context manager. Each call takes the next queued script, or else `default`."""

    def __init__(self, default=None):
        self.default = default or Script()
        self.requests = []
        self.models = ["tiny", "other"]
        self.window = 131_072
        """Told in the way of `flavour`: vllm, llama.cpp, lm-studio, or gateway for not at all. Ollama always tells."""
        self.flavour = "vllm"
        self.loaded_window = None
        """What Ollama says that it loaded; None for a version that does not say."""
        self.digest = "sha256:1"
        self.logprob = None
        """From a text and one of its tokens to a log-probability. With None, `echo` is accepted and ignored."""
        self.lookup_fault = None
        self.objects = lambda body: None
        """From a request's body to a fault, for a server that does not take some field."""
        self.tag = {}
        """More that Ollama tells of each model."""
        self.listed = {}
        """More that an OpenAI-compatible server tells of each model."""
        self.usage = []
        """The model, the input tokens and the output tokens of each reply that was begun."""
        self.in_flight = self.most_in_flight = 0
        self.closing = Event()
        self._queue, self._changed = deque(), Condition()

    def __enter__(self):
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def environment(self):
        """The variables that send the three SDKs and Ollama's client here, with dummy keys."""
        addresses = dict.fromkeys(["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"], self.url)
        return KEYS | addresses | {"OPENAI_BASE_URL": f"{self.url}/v1"}

    def redirect(self, monkeypatch):
        """Through the environment, so that it also holds in an app or a command that the test starts."""
        for name, value in self.environment().items():
            monkeypatch.setenv(name, value)

    def queue(self, *scripts):
        self._queue.extend(scripts)

    @property
    def calls(self):
        """The requests that asked a model something, as against listing or describing models."""
        return [request for request in self.requests if request.path in _CALL_PATHS]

    def bill(self, **prices):
        """In dollars. Each keyword is a model, with its dollars per million input and output tokens."""
        return sum(read * prices[model][0] + written * prices[model][1] for model, read, written in self.usage) / 1e6

    def wait_for_calls(self, count):
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.calls) >= count, 120), f"Only {len(self.calls)} calls came."

    @contextmanager
    def answering(self, request):
        with self._changed:
            self.requests.append(request)
            script = self._queue.popleft() if self._queue else self.default
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            self._changed.notify_all()
        try:
            while script.gate and not script.gate.wait(0.02) and not self.closing.is_set():
                pass
            self.closing.wait(script.latency)
        finally:
            with self._changed:
                self.in_flight -= 1
        yield script

    def lookup(self, request):
        """The JSON for a request that lists or describes models; None for a path that this server lacks."""
        if request.path == "/v1/models" and "x-goog-api-key" in request.headers:
            return {"models": [{"name": f"models/{name}"} for name in self.models]}
        told = {"max_model_len": self.window} if self.flavour == "vllm" else {}
        instances = [{"id": name, "config": {"context_length": self.window}} for name in self.models]
        return {
            "/v1/models": {"data": [{"id": name, **told, **self.listed} for name in self.models], "has_more": False},
            "/props": self.flavour == "llama.cpp" and {"default_generation_settings": {"n_ctx": self.window}},
            "/api/v1/models": self.flavour == "lm-studio" and {"models": [{"loaded_instances": instances}]},
            "/api/tags": {
                "models": [{"name": f"{name}:latest", "digest": self.digest} | self.tag for name in self.models]
            },
            "/api/ps": self.loaded_window
            and {"models": [{"digest": self.digest, "context_length": self.loaded_window}]},
            "/api/show": {"model_info": {"llama.context_length": self.window}},
        }.get(request.path) or None

    def echo(self, texts):
        choices = []
        for index, text in enumerate(texts):
            tokens = re.findall(r" ?\w+| ?[^\w\s]|\s", text) if self.logprob else []
            logprobs = [self.logprob(text, token) if place else None for place, token in enumerate(tokens)]
            choices.append({"index": index, "logprobs": {"tokens": [*tokens, "!"], "token_logprobs": [*logprobs, -9]}})
        return {"choices": choices}


def _ill_formed(provider, request):
    """What providers and chat templates refuse in a history, above all in one that was rewritten."""
    if "prompt" in request.body:
        return None
    roles = [role for role, _ in request.messages]
    dialogue = roles[1:] if roles[0] == "system" else roles
    is_in_turn = dialogue == ["user", "assistant"] * (len(dialogue) // 2) + ["user"]
    # OpenAI may give one turn several messages.
    if not (is_in_turn or provider == "openai") or not all(text.strip() for _, text in request.messages):
        return 400, {"error": {"type": "invalid_request_error", "message": "Roles must alternate, with no empty one."}}
    opening = next(text for role, text in request.messages if role == "user")
    has_reasoning = re.search(r"'(signature|encrypted_content)'", str(request.body))
    if has_reasoning and not any(opening.startswith(load_format(name).instruction) for name in BUILTIN_FORMATS):
        return 400, {"error": {"type": "invalid_request_error", "message": "Reasoning follows an edited history."}}
    return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        # Clients hang up on purpose: on a timeout, a Stop or a kill.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        server = self.server.stand_in
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path.partition("?")[0], headers, body, self.path.partition("?")[2])
        key = headers.get("x-goog-api-key") or headers.get("authorization", "").removeprefix("Bearer ")
        if provider := _CALL_PATHS.get(request.path):
            with server.answering(request) as script:
                if fault := server.objects(body) or _ill_formed(provider, request) or script.fault:
                    self._send_json(*fault_body(provider, fault, key), script.headers)
                elif request.path == "/v1/completions":
                    self._send_json(200, server.echo(request.prompt))
                else:
                    self._stream(provider, script, request)
            return
        server.requests.append(request)
        if server.lookup_fault:
            self._send_json(*fault_body("openai", server.lookup_fault, key))
        elif found := server.lookup(request):
            self._send_json(200, found)
        else:
            self._send_json(404, {"detail": "Not Found"})

    do_GET = do_POST

    def _begin(self, status, *headers):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()

    def _send_json(self, status, body, headers=()):
        data = json.dumps(body).encode()
        self._begin(status, ("content-type", "application/json"), ("content-length", len(data)), *headers)
        self.wfile.write(data)

    def _stream(self, provider, script, request):
        closing = self.server.stand_in.closing
        text = script.text(request.prompt) if callable(script.text) else script.text
        unfinished = script.ending in ("cut", "drop", "stall", "pings")
        ending = "complete" if unfinished or script.ending == "abrupt" else script.ending
        sent = "\n\n".join(text for _, text in request.messages)
        read = estimate_tokens(sent) if script.input_tokens is None else script.input_tokens
        written = script.output_tokens
        if script.keeps_cap and written > request.cap:
            text, ending, written = "", "cap", request.cap
        self.server.stand_in.usage.append((request.body["model"], read, written))
        said = Said(text or "", script.reasoning, ending, read, written, script.reasoning_tokens)
        body, terminal = STREAMS[provider](said)
        frames = [script.raw(text)] if script.raw else body if unfinished else body + terminal
        kind = "application/x-ndjson" if provider == "ollama" else "text/event-stream"
        self._begin(200, ("content-type", kind), ("transfer-encoding", "chunked"), *script.headers)
        for frame in filter(None, frames if script.pause else ["".join(frames)]):
            self._send_chunk(frame)
            closing.wait(script.pause)
        while script.ending in ("stall", "pings") and not closing.wait(0.02):
            if script.ending == "pings":
                self._send_chunk("\n" if provider == "ollama" else ": ping\n\n")
        if script.ending in ("drop", "stall", "pings", "abrupt"):
            self.close_connection = True
        else:
            self._send_chunk("")

    def _send_chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))
