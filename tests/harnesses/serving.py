"""The stand-in server as the harnesses ask it: for one whole chat completion, with no stream."""

import json

from tests.models.stand_in import Script


def whole(finish="stop", reasoning=None, read=120, **script):
    def completion(text):
        message = {"role": "assistant", "content": text, "reasoning_content": reasoning}
        usage = {"prompt_tokens": read, "completion_tokens": 30, "total_tokens": read + 30}
        return json.dumps(
            {
                "id": "1",
                "object": "chat.completion",
                "created": 0,
                "model": "tiny",
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": usage | {"prompt_tokens_details": {"cached_tokens": 100}},
            }
        )

    return Script(raw=completion, **script)
