"""What an answer from the Bot API means: its result, or the error that says what to do next."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeVar

from leopold_driver.telegram.errors import (
    BadFormatting,
    BadToken,
    Conflict,
    Forbidden,
    Migrated,
    MissingTopic,
    Refused,
    RetryLater,
    TelegramError,
    Unreachable,
)
from leopold_driver.text import one_line

T = TypeVar("T")

MEND_TOKEN = "copy it again from @BotFather into telegram.bot_token"


def result_of(status: int, body: bytes, scrub: Callable[[str], str]) -> Any:
    """`scrub` takes the token out of the server's words."""
    if status == 413:
        raise Refused("the server refused the message as too large")
    match _decoded(body):
        case {"ok": True, "result": result}:
            return result
        case {"parameters": {"retry_after": int(seconds) | float(seconds)}}:
            raise RetryLater(seconds)
        case {"parameters": {"migrate_to_chat_id": int(chat_id)}}:
            raise Migrated(str(chat_id))
        case {"ok": False, "description": str(description)}:
            said = re.sub("^(Bad Request|Forbidden|Conflict): ", "", scrub(description))
            raise _refusal(status, one_line(said[:1].upper() + said[1:], 300))
    # A proxy's or a portal's own page says nothing of the message, which may yet be sent.
    raise _foreign(f"HTTP {status}, with neither a result nor a reason")


def typed(result: object, kind: type[T]) -> T:
    if not isinstance(result, kind):
        raise _foreign("its result has the wrong form")
    return result


def field(result: object, name: str, kind: type[T]) -> T:
    value = typed(result, dict).get(name)
    if not isinstance(value, kind):
        raise _foreign(f"its result has no {name}")
    return value


def _decoded(body: bytes) -> object:
    try:
        return json.loads(body)
    except ValueError:
        return None


def _foreign(flaw: str) -> Unreachable:
    return Unreachable(
        f"Telegram could not be reached: the answer is not the Bot API's ({flaw});"
        " if this lasts, check the proxy and telegram.api_url"
    )


def _refusal(status: int, said: str) -> TelegramError:
    match status:
        case 400:
            return _bad_request(said)
        case 401 | 404:
            return BadToken(f"Telegram does not accept the bot token; {MEND_TOKEN}")
        case 403:
            return _forbidden(said)
        case 409:
            return Conflict(f"something else is taking this bot's messages ({said})")
    return Unreachable(f"Telegram could not be reached (HTTP {status}: {said})")


def _bad_request(said: str) -> TelegramError:
    words = said.lower().replace("_", " ")
    if re.search("thread not found|topic (closed|deleted|id invalid)", words):
        return MissingTopic(f"Telegram has no such open topic ({said})")
    if re.search("rights|write forbidden", words):
        return _forbidden(said)
    if re.search(r"entit(y|ies)|\burl\b", words):
        return BadFormatting(f"Telegram refused the formatting ({said})")
    if "chat not found" in words:
        remedy = "for later messages to arrive, correct the chat's id or send /start to the bot"
        return Refused(f"Telegram refused: {said}; this one is not tried again, but {remedy}")
    return Refused(f"Telegram refused: {said}")


def _forbidden(said: str) -> Forbidden:
    return Forbidden(
        f"the bot may not write there ({said}); start it, unblock it, or add it to the group with that right"
    )
