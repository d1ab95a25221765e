"""From Claude Code's messages to a turn's outcome. The model's prose decides nothing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ValidationError

from leopold_driver.session.refusal import Refusal
from leopold_driver.session.reply import Outcome, Reply

Frame = Mapping[str, Any]

_BY_SUBTYPE = {
    "error_max_turns": Outcome.OUT_OF_TURNS,
    "error_max_budget_usd": Outcome.OUT_OF_BUDGET,
    "error_max_structured_output_retries": Outcome.NO_STRUCTURED_REPLY,
}
_BY_REASON = {
    "prompt_too_long": Outcome.CONTEXT_FULL,
    "blocking_limit": Outcome.CONTEXT_FULL,
    "rapid_refill_breaker": Outcome.CONTEXT_FULL,
    "aborted_streaming": Outcome.INTERRUPTED,
    "aborted_tools": Outcome.INTERRUPTED,
}
_BY_API_ERROR = {
    "authentication_failed": Outcome.NO_LOGIN,
    "oauth_org_not_allowed": Outcome.NO_LOGIN,
    "cloud_credential_error": Outcome.NO_LOGIN,
    "billing_error": Outcome.NO_CREDIT,
    "invalid_request": Outcome.INVALID_REQUEST,
    "max_output_tokens": Outcome.CONTEXT_FULL,
}
_BY_STATUS = {
    401: Outcome.NO_LOGIN,
    402: Outcome.NO_CREDIT,
    403: Outcome.NO_LOGIN,
    408: Outcome.OVERLOADED,
    409: Outcome.OVERLOADED,
    413: Outcome.CONTEXT_FULL,
    429: Outcome.OVERLOADED,
}


@dataclass(frozen=True)
class Limit:
    """A subscription's usage window that is used up."""

    resets_at: float | None
    overage: bool
    """Whether requests still succeed, and are paid for."""

    @classmethod
    def read(cls, info: Frame) -> "Limit | None":
        overage = bool(info.get("isUsingOverage"))
        resets_at = info.get("resetsAt")
        # A plain 429 is reported as a rejection too, but names no window.
        used_up = overage or (info.get("status") == "rejected" and resets_at is not None)
        return cls(resets_at, overage) if used_up else None


@dataclass(frozen=True)
class Ending:
    """All that is known when Claude Code sends a turn's result."""

    result: Frame
    said: str = ""
    refusal: Refusal = field(default_factory=Refusal)
    limit: Limit | None = None
    halt: Reply | None = None
    """Our own reason for ending the turn."""


def conclude(ending: Ending, reply_type: type[BaseModel] | None) -> Reply:
    reply = _failure(ending) if ending.result.get("is_error") else _success(ending, reply_type)
    if ending.halt is None:
        return reply
    # An answer that came with the last of the money or the time has been paid for, so it is kept.
    used_up = ending.halt.outcome in (Outcome.OUT_OF_BUDGET, Outcome.TIMED_OUT)
    was_finished = reply.outcome is Outcome.ANSWERED
    if used_up and was_finished:
        return reply
    return replace(ending.halt, text=ending.said, was_finished=was_finished)


def complaint(result: Frame) -> str:
    return "; ".join(map(str, result.get("errors") or ())) or str(result.get("result") or "")


def _failure(ending: Ending) -> Reply:
    result = ending.result
    status = result.get("api_error_status")
    if status == 429 and ending.limit:
        outcome, resets_at = Outcome.LIMITED, ending.limit.resets_at
        return Reply(outcome, ending.said, detail=complaint(result), resets_at=resets_at)
    if ending.refusal.is_of_the_key:
        return Reply(Outcome.NO_LOGIN, ending.said, detail=complaint(result))
    if ending.refusal.is_of_the_model:
        return Reply(Outcome.INVALID_REQUEST, ending.said, detail=complaint(result), lasting=True)
    known = (
        _BY_SUBTYPE.get(result.get("subtype", ""))
        or _BY_REASON.get(result.get("terminal_reason", ""))
        or _BY_STATUS.get(status or 0)
        or _BY_API_ERROR.get(ending.refusal.kind)
    )
    if known:
        outcome = known
    elif status and 400 <= status < 500:
        outcome = Outcome.INVALID_REQUEST
    elif status or result.get("terminal_reason") == "api_error":
        outcome = Outcome.OVERLOADED
    else:
        outcome = Outcome.CRASHED
    return Reply(outcome, ending.said, detail=complaint(result))


def _success(ending: Ending, reply_type: type[BaseModel] | None) -> Reply:
    result = ending.result
    text = result.get("result") or ending.said
    structured = result.get("structured_output")
    if result.get("num_turns") == 0:  # A hook of the user's turned the message away.
        return Reply(Outcome.INVALID_REQUEST, detail=complaint(result), lasting=True)
    if structured is None and result.get("terminal_reason") == "hook_stopped":
        return Reply(Outcome.INTERRUPTED, text, detail="a hook in Claude Code's settings stopped it")
    if reply_type is None:
        return Reply(Outcome.ANSWERED, text)
    if structured is None:
        return Reply(Outcome.NO_STRUCTURED_REPLY, text, detail="the model did not call StructuredOutput")
    try:
        return Reply(Outcome.ANSWERED, text, reply_type.model_validate_json(json.dumps(structured)))
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'reply'}: {fault['msg']}" for fault in error.errors()
        )
        return Reply(Outcome.NO_STRUCTURED_REPLY, text, detail="; ".join(faults))
