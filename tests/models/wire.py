"""What each provider puts on the wire, for a scripted reply or fault."""

import json
import re
from dataclasses import dataclass

SIGNATURE = "c2lnbmF0dXJl"


@dataclass(frozen=True)
class Said:
    """A reply to encode. `ending` is complete, cap, refusal, a fault that strikes mid-stream, or any finish reason."""

    text: str
    reasoning: str
    ending: str
    input_tokens: int
    output_tokens: int
    reasoning_tokens: int


# Each fault as its status, error type, error code and message. A wrong key is quoted, as some providers do.
_OPENAI_FAULTS = {
    "bad-key": (401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided: {key}."),
    "no-model": (404, "invalid_request_error", "model_not_found", "The model does not exist."),
    "no-money": (429, "insufficient_quota", "credit_balance_exhausted", "You exceeded your current quota."),
    "rate-limit": (429, "tokens", "rate_limit_exceeded", "Rate limit reached. Raise it under billing."),
    "overloaded": (503, "server_error", "server_is_overloaded", "The server is overloaded."),
    "overflow": (400, "invalid_request_error", "context_length_exceeded", "Your input is too long for this model."),
    "blocked": (400, "invalid_request_error", "invalid_prompt", "Your prompt was flagged."),
}
FAULTS = {
    "openai": _OPENAI_FAULTS,
    "server": _OPENAI_FAULTS,
    "anthropic": {
        "bad-key": (401, "authentication_error", None, "Invalid bearer token {key}"),
        "no-model": (404, "not_found_error", None, "model: unknown"),
        "no-money": (402, "billing_error", None, "Your credit balance is too low."),
        "rate-limit": (429, "rate_limit_error", None, "This request would exceed your rate limit."),
        "overloaded": (529, "overloaded_error", None, "Overloaded"),
        "overflow": (400, "invalid_request_error", None, "prompt is too long: 1200000 tokens > 1000000 maximum"),
        "blocked": (400, "invalid_request_error", None, "Output blocked by content filtering policy"),
    },
    "google": {
        "bad-key": (401, None, "authentication", "API key {key} not valid."),
        "no-model": (404, None, "not_found", "The model is not found for API version v1."),
        "no-money": (402, None, "payment_required", "Your prepaid credits are used up."),
        "rate-limit": (429, None, "rate_limit_exceeded", "You exceeded your quota; check your plan and billing."),
        "overloaded": (503, None, "service_unavailable", "The model is overloaded."),
        "overflow": (400, None, "invalid_request", "The input token count exceeds the maximum allowed."),
        "blocked": (400, None, "content_blocked", "The request was blocked."),
    },
    "ollama": {
        "no-model": (404, None, None, "model 'tiny' not found"),
        "rate-limit": (429, None, None, "too many requests"),
        "overloaded": (503, None, None, "server busy, please try again"),
        "overflow": (400, None, None, "the input length exceeds the context length"),
    },
}


def fault_body(provider, fault, key=""):
    """The HTTP status and JSON body of a fault named in FAULTS, given in the same shape, or given as just those."""
    if len(fault) == 2:
        return fault
    status, kind, code, message = FAULTS[provider][fault] if isinstance(fault, str) else fault
    message = message.replace("{key}", key)
    if provider == "ollama":
        return status, {"error": message}
    if provider == "anthropic":
        details = {"details": {"error_code": code}} if code else {}
        return status, {"type": "error", "error": {"type": kind, "message": message, **details}}
    error = {name: value for name, value in (("type", kind), ("code", code), ("message", message)) if value}
    return status, {"error": error}


def _pieces(text):
    return re.findall(r"\s*\S+|\s+", text)


def _event(name, name_field="type", **fields):
    return f"event: {name}\ndata: {json.dumps({name_field: name, **fields})}\n\n"


def _responses(said):
    def event(name, **fields):
        return _event(f"response.{name}", sequence_number=0, **fields)

    response = {"id": "resp_1", "object": "response", "status": "in_progress", "output": []}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "phase": "final_answer", "content": []}
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    is_refusal = said.ending == "refusal"
    body = [event("created", response=response)]
    body += [event("reasoning_summary_text.delta", delta=piece, **place) for piece in _pieces(said.reasoning)]
    body += [event("output_item.added", output_index=0, item=message)]
    kind = "refusal.delta" if is_refusal else "output_text.delta"
    body += [event(kind, delta=piece, logprobs=[], **place) for piece in _pieces(said.text)]
    if said.ending in _OPENAI_FAULTS:
        failure = fault_body("openai", said.ending)[1]
        return body, [event("failed", response=response | {"status": "failed"} | failure)]
    part = {"type": "refusal", "refusal": said.text} if is_refusal else {"type": "output_text", "text": said.text}
    reason = {"complete": None, "refusal": None, "cap": "max_output_tokens"}.get(said.ending, said.ending)
    status = "incomplete" if reason else "completed"
    output = [{"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": SIGNATURE}]
    output.append(message | {"content": [part]})
    body += [event("output_item.done", output_index=index, item=item) for index, item in enumerate(output)]
    response |= {
        "status": status,
        "output": output,
        "incomplete_details": reason and {"reason": reason},
        "usage": {
            "input_tokens": said.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": said.output_tokens,
            "output_tokens_details": {"reasoning_tokens": said.reasoning_tokens},
        },
    }
    return body, [event(status, response=response)]


def _messages(said):
    def block(index, start, deltas):
        return [
            _event("content_block_start", index=index, content_block=start),
            *(_event("content_block_delta", index=index, delta=delta) for delta in deltas),
            _event("content_block_stop", index=index),
        ]

    usage = {"input_tokens": said.input_tokens, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "usage": usage}
    thoughts = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(said.reasoning)]
    signature = {"type": "signature_delta", "signature": SIGNATURE}
    body = [
        _event("message_start", message=message),
        *block(0, {"type": "thinking", "thinking": "", "signature": ""}, [*thoughts, signature]),
        *block(1, {"type": "text", "text": ""}, [{"type": "text_delta", "text": part} for part in _pieces(said.text)]),
    ]
    if said.ending in FAULTS["anthropic"]:
        return body, [_event("error", error=fault_body("anthropic", said.ending)[1]["error"])]
    reason = {"complete": "end_turn", "cap": "max_tokens", "refusal": "refusal"}.get(said.ending, said.ending)
    usage = {"output_tokens": said.output_tokens, "output_tokens_details": {"thinking_tokens": said.reasoning_tokens}}
    return body, [_event("message_delta", delta={"stop_reason": reason}, usage=usage), _event("message_stop")]


def _interactions(said):
    def event(name, **fields):
        return _event(name, "event_type", **fields)

    def step(index, kind, deltas):
        return [
            event("step.start", index=index, step={"type": kind}),
            *(event("step.delta", index=index, delta=delta) for delta in deltas),
            event("step.stop", index=index),
        ]

    thoughts = [{"type": "text", "text": piece} for piece in _pieces(said.reasoning)]
    signature = {"type": "thought_signature", "signature": SIGNATURE}
    body = [
        event("interaction.created", interaction={"id": "int_1", "status": "in_progress"}),
        *step(0, "thought", [*({"type": "thought_summary", "content": thought} for thought in thoughts), signature]),
        *step(1, "model_output", [{"type": "text", "text": piece} for piece in _pieces(said.text)]),
    ]
    if said.ending in ("refusal", *FAULTS["google"]):
        return body, [event("error", **fault_body("google", "blocked" if said.ending == "refusal" else said.ending)[1])]
    usage = {
        "total_input_tokens": said.input_tokens,
        "total_output_tokens": said.output_tokens - said.reasoning_tokens,
        "total_thought_tokens": said.reasoning_tokens,
    }
    status = {"complete": "completed", "cap": "incomplete"}.get(said.ending, said.ending)
    return body, [event("interaction.completed", interaction={"id": "int_1", "status": status, "usage": usage})]


def _chat(said):
    def chunk(**fields):
        return f"data: {json.dumps({'id': 'chat_1', 'object': 'chat.completion.chunk', **fields})}\n\n"

    def delta(finish=None, **fields):
        return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

    body = [delta(role="assistant")]
    body += [delta(reasoning_content=piece) for piece in _pieces(said.reasoning)]
    body += [delta(content=piece) for piece in _pieces(said.text)]
    if said.ending in _OPENAI_FAULTS:
        return body, [chunk(**fault_body("server", said.ending)[1])]
    usage = {
        "prompt_tokens": said.input_tokens,
        "completion_tokens": said.output_tokens,
        "completion_tokens_details": {"reasoning_tokens": said.reasoning_tokens},
    }
    finish = {"complete": "stop", "cap": "length", "refusal": "content_filter"}.get(said.ending, said.ending)
    return body, [delta(finish), chunk(choices=[], usage=usage), "data: [DONE]\n\n"]


def _ollama(said):
    def line(done=False, **fields):
        return json.dumps({"done": done, **fields}, ensure_ascii=False) + "\n"

    body = [line(message={"content": "", "thinking": piece}) for piece in _pieces(said.reasoning)]
    body += [line(message={"content": piece}) for piece in _pieces(said.text)]
    if said.ending in FAULTS["ollama"]:
        return body, [line(**fault_body("ollama", said.ending)[1])]
    counts = {"prompt_eval_count": said.input_tokens, "eval_count": said.output_tokens}
    reason = {"complete": "stop", "cap": "length"}.get(said.ending, said.ending)
    return body, [line(True, message={"content": ""}, done_reason=reason, **counts)]


# Each gives a stream as two lists of frames: its body, and its terminal events.
STREAMS = {"openai": _responses, "anthropic": _messages, "google": _interactions, "server": _chat, "ollama": _ollama}
