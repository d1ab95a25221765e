"""HTTP to the Bot API. Neither the HTTP client's errors nor the token get out."""

import json
import logging
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx2

from leopold_driver.telegram.answers import MEND_TOKEN, field, result_of
from leopold_driver.telegram.errors import BadToken, Refused, Unreachable
from leopold_driver.telegram.proxies import proxy_for
from leopold_driver.text import one_line

_CONNECT_SECONDS = 10
# A send that times out may have arrived and will be repeated, so the wait is long.
_ANSWER_SECONDS = 30
_FILE_SECONDS = 300
_PROXY_VARIABLES = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, in the environment or in state/env"


class _Scrubber(logging.Filter):
    """Takes tokens out of the HTTP client's log, where each URL holds one."""

    def __init__(self) -> None:
        super().__init__()
        self.secrets: frozenset[str] = frozenset()

    def scrub(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "<token>")
        return text

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.scrub(record.getMessage()), None
        if record.exc_info:
            record.exc_text = self.scrub(logging.Formatter().formatException(record.exc_info))
            record.exc_info = None
        return True


_scrubber = _Scrubber()


class Connection:
    def __init__(self, token: str, api_url: str, saved: Mapping[str, str]) -> None:
        if not re.fullmatch(r"[\w:-]+", token, re.ASCII):
            raise BadToken(f"the bot token is empty or has stray characters; {MEND_TOKEN}")
        _scrubber.secrets |= {token, quote(token)}
        logging.getLogger("httpx2").addFilter(_scrubber)
        self._token = token
        self._root = api_url.rstrip("/")
        self._saved = saved
        self._proxy: str | None = None
        self._http: httpx2.AsyncClient | None = None

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()

    async def call(self, method: str, fields: Mapping[str, Any], *, wait: float = 0) -> Any:
        """The result as plain JSON. `wait` is how long the server may hold the call on purpose."""
        response = await self._request("POST", f"bot{self._token}/{method}", wait, data=_form(fields))
        return _result(response)

    async def upload(self, fields: Mapping[str, Any], name: str, content: bytes) -> Any:
        path, files = f"bot{self._token}/sendDocument", {"document": (name, content)}
        response = await self._request("POST", path, _FILE_SECONDS, data=_form(fields), files=files)
        return _result(response)

    async def download(self, file_id: str) -> bytes:
        path = field(await self.call("getFile", {"file_id": file_id}), "file_path", str)
        response = await self._request("GET", f"file/bot{self._token}/{quote(path)}", _FILE_SECONDS)
        if response.status_code == 404:
            raise Refused("Telegram no longer has the file; send it again")
        if not response.is_success:
            _result(response)
        return response.content

    async def _request(self, verb: str, path: str, wait: float, **body: Any) -> httpx2.Response:
        timeout = httpx2.Timeout(wait + _ANSWER_SECONDS, connect=_CONNECT_SECONDS)
        try:
            # Made at the first call, so that a bad proxy is a failed call, which every caller can report.
            self._http = self._http or self._open()
            return await self._http.request(verb, f"{self._root}/{path}", timeout=timeout, **body)
        except Unreachable:
            raise
        except Exception as error:
            # Not only httpx2's own: those of SOCKS, of TLS and of a port out of range come through it bare.
            said = _in_words(error)
        # Raised out here, the error has no link to the first, whose text may hold the token.
        if self._proxy:
            raise Unreachable(
                f"Telegram could not be reached through the proxy ({said}); check {_PROXY_VARIABLES}"
            )
        raise Unreachable(f"Telegram could not be reached ({said})")

    def _open(self) -> httpx2.AsyncClient:
        self._proxy = proxy_for(self._root, self._saved)
        try:
            transport = httpx2.AsyncHTTPTransport(proxy=self._proxy)
        except (ValueError, httpx2.InvalidURL):
            # Its text would show the proxy's password.
            raise Unreachable(
                "the proxy for Telegram is not an http://, https://, socks5:// or socks5h:// address;"
                f" correct {_PROXY_VARIABLES}"
            ) from None
        return httpx2.AsyncClient(transport=transport)


def _in_words(error: Exception) -> str:
    if isinstance(error, ExceptionGroup):
        return _in_words(error.exceptions[0])
    return one_line(_scrubber.scrub(f"{type(error).__name__}: {error}".removesuffix(": ")), 300)


def _result(response: httpx2.Response) -> Any:
    return result_of(response.status_code, response.content, _scrubber.scrub)


def _form(fields: Mapping[str, Any]) -> dict[str, str]:
    return {name: _form_value(value) for name, value in fields.items() if value is not None}


def _form_value(value: object) -> str:
    if isinstance(value, str):
        # Half an emoji, as a model's JSON can hold, cannot be encoded.
        return value.encode(errors="replace").decode()
    return json.dumps(value)
