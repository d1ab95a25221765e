"""The only code that imports python-telegram-bot. Neither its types nor the token get out."""

import logging
import re
import warnings
from collections.abc import Awaitable, Mapping
from datetime import timedelta
from typing import Any, TypeVar
from urllib.parse import quote

import telegram
from telegram import error as library
from telegram.request import HTTPXRequest
from telegram.warnings import PTBDeprecationWarning

from leopold_driver.telegram import errors
from leopold_driver.text import one_line

T = TypeVar("T")

_CONNECT_SECONDS = 10
# A send that times out may have arrived and will be repeated, so wait far longer than the library would.
_ANSWER_SECONDS = 30
_FILE_SECONDS = 300
_LOGGERS = ("httpx", "telegram.Bot", "telegram.request.BaseRequest", "telegram.request.HTTPXRequest")
_MEND_TOKEN = "copy it again from @BotFather into telegram.bot_token"


class _Scrubber(logging.Filter):
    """Takes tokens out of the libraries' logs, where each URL holds one."""

    def __init__(self) -> None:
        super().__init__()
        self.secrets: frozenset[str] = frozenset()

    def scrub(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            # The library changes the case of Telegram's messages.
            text = re.sub(re.escape(secret), "<token>", text, flags=re.IGNORECASE)
        return text

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.scrub(record.getMessage()), None
        if record.exc_info:
            record.exc_text = self.scrub(logging.Formatter().formatException(record.exc_info))
            record.exc_info = None
        return True


_scrubber = _Scrubber()


class Connection:
    def __init__(self, token: str, api_url: str) -> None:
        if not re.fullmatch(r"[\w:-]+", token, re.ASCII):
            raise errors.BadToken(f"the bot token is empty or has stray characters; {_MEND_TOKEN}")
        _scrubber.secrets |= {token, quote(token)}
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(_scrubber)
        # The library trips over its own warning each time that it builds a RetryAfter.
        warnings.filterwarnings("ignore", ".*retry_after", PTBDeprecationWarning)
        self._request = HTTPXRequest(
            connect_timeout=_CONNECT_SECONDS,
            read_timeout=_ANSWER_SECONDS,
            write_timeout=_ANSWER_SECONDS,
            media_write_timeout=_FILE_SECONDS,
        )
        root = api_url.rstrip("/")
        # The bot is never initialized: that would cost a call, and fail to open during an outage.
        self._bot = telegram.Bot(
            token, f"{root}/bot", f"{root}/file/bot", request=self._request, get_updates_request=self._request
        )

    async def close(self) -> None:
        await self._request.shutdown()

    async def call(self, method: str, fields: Mapping[str, Any], *, wait: float = 0) -> Any:
        """The result as plain JSON, so that a kind of update newer than the library cannot jam the poll."""
        given = {name: value for name, value in fields.items() if value is not None}
        # "get_Updates" is sent as getUpdates, without the warning that a typed method exists.
        spelling = re.sub("(?=[A-Z])", "_", method)
        return await _translated(
            self._bot.do_api_request(spelling, given, read_timeout=wait + _ANSWER_SECONDS)
        )

    async def upload(self, fields: Mapping[str, Any], name: str, content: bytes) -> Any:
        document = telegram.InputFile(content, filename=name)
        return await self.call("sendDocument", {**fields, "document": document}, wait=_FILE_SECONDS)

    async def download(self, file_id: str) -> bytes:
        file = await _translated(self._bot.get_file(file_id))
        try:
            return bytes(await _translated(file.download_as_bytearray()))
        except errors.BadToken:
            # The library reads every 404 so, but the token has just worked.
            raise errors.Refused("Telegram no longer has the file; send it again") from None


async def _translated(call: Awaitable[T]) -> T:
    try:
        return await call
    except library.TelegramError as error:
        ours = _translate(error)
    # Raised out here, the error has no link to the library's, whose text may hold the token.
    raise ours


def _translate(error: library.TelegramError) -> errors.TelegramError:
    said = one_line(_scrubber.scrub(error.message), 300)
    match error:
        case library.RetryAfter(retry_after=wait):
            return errors.RetryLater(wait.total_seconds() if isinstance(wait, timedelta) else wait)
        case library.ChatMigrated():
            return errors.Migrated(str(error.new_chat_id))
        case library.InvalidToken():
            return errors.BadToken(f"Telegram does not accept the bot token; {_MEND_TOKEN}")
        case library.Conflict():
            return errors.Conflict(f"something else is taking this bot's messages ({said})")
        case library.Forbidden():
            return _forbidden(said)
        case library.BadRequest():
            return _bad_request(said)
        case library.NetworkError() if "too large" in said.lower():
            return errors.Refused("the server refused the message as too large")
    return errors.Unreachable(f"Telegram could not be reached ({said})")


def _bad_request(said: str) -> errors.TelegramError:
    words = said.lower().replace("_", " ")
    if re.search("thread not found|topic (closed|deleted|id invalid)", words):
        return errors.MissingTopic(f"Telegram has no such open topic ({said})")
    if re.search("rights|write forbidden", words):
        return _forbidden(said)
    if re.search(r"entit(y|ies)|\burl\b", words):
        return errors.BadFormatting(f"Telegram refused the formatting ({said})")
    if "chat not found" in words:
        remedy = "for later messages to arrive, correct the chat's id or send /start to the bot"
        return errors.Refused(f"Telegram refused: {said}; this one is not tried again, but {remedy}")
    return errors.Refused(f"Telegram refused: {said}")


def _forbidden(said: str) -> errors.Forbidden:
    return errors.Forbidden(
        f"the bot may not write there ({said}); start it, unblock it, or add it to the group with that right"
    )
