"""A step in the Messages API's own wire format."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from leopold_driver.testing.script import Call, Say

# Unless its step says otherwise, every reply has the same usage, and so the same price.
USAGE = {"input_tokens": 1000, "output_tokens": 200}
_DELTA_CHARACTERS = 200


def message(step: Say | Call, model: str) -> dict[str, Any]:
    block: dict[str, Any]
    if isinstance(step, Say):
        block = {"type": "text", "text": step.text}
    else:
        block = {
            "type": "tool_use",
            "id": f"toolu_{uuid.uuid4().hex}",
            "name": step.tool,
            "input": step.input,
        }
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": "end_turn" if isinstance(step, Say) else "tool_use",
        "stop_sequence": None,
        "usage": USAGE | {"input_tokens": step.input_tokens or USAGE["input_tokens"]},
    }


def event_stream(whole: dict[str, Any]) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in _events(whole))


def _events(whole: dict[str, Any]) -> Iterator[dict[str, Any]]:
    (block,) = whole["content"]
    if block["type"] == "text":
        empty, text = {**block, "text": ""}, block["text"]
        starts = range(0, len(text), _DELTA_CHARACTERS)
        deltas = [{"type": "text_delta", "text": text[n : n + _DELTA_CHARACTERS]} for n in starts]
    else:
        empty = {**block, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    begun: dict[str, Any] = {
        **whole,
        "content": [],
        "stop_reason": None,
        "usage": {**whole["usage"], "output_tokens": 1},
    }
    yield {"type": "message_start", "message": begun}
    yield {"type": "content_block_start", "index": 0, "content_block": empty}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": whole["usage"]}
    yield {"type": "message_stop"}
