"""Posting news to a URL, in the form that the service behind it wants.

The news holds an agent's words, so each form keeps them from being read as mentions, markup or headers.
"""

import json
import re
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from urllib.error import HTTPError
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from leopold_driver.text import one_line, printable

_SLACK_PATH = re.compile(r"/services/T\w+/B\w+/[^/]+/?$")
_DISCORD_PATH = re.compile(r"/api(/v\d+)?/webhooks/\d+/[^/]+(/slack)?/?$")
# A Slack workflow takes the variables that its owner named, such as `title` and `body`.
_SLACK_WORKFLOWS = ("/triggers/", "/workflows/")
_JSON = {"Content-Type": "application/json"}
_TITLE_CHARACTERS = 200
_SLACK_CHARACTERS = 4000
_DISCORD_CHARACTERS = 2000
# From 4,096 on, ntfy makes the message an attachment.
_NTFY_BYTES = 4000
_CUT = "\n…\n"
_LONGEST_RETRY_SECONDS = 5

Form = Callable[[str, str, str], Request]


def post(url: str, news: Mapping[str, object], timeout: float) -> None:
    """Raises `HTTPError` if it is refused. Any error's text may hold the URL, which is a secret."""
    request = request_for(url, news)
    # A new opener reads the proxy variables as they are now.
    opener = build_opener(_NoRedirects if _form_for(urlsplit(url)) else HTTPRedirectHandler)
    try:
        opener.open(request, timeout=timeout).close()
    except HTTPError as error:
        delay = error.headers.get("Retry-After", "")
        if error.code != 429 or not re.fullmatch(r"[0-9]+(\.[0-9]+)?", delay):
            raise
        error.close()
        time.sleep(min(float(delay), _LONGEST_RETRY_SECONDS))
        opener.open(request_for(url, news), timeout=timeout).close()


def request_for(url: str, news: Mapping[str, object]) -> Request:
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    address = parts._replace(netloc=host, fragment="").geturl()
    form = _form_for(parts)
    if form:
        request = form(address, one_line(str(news["title"]), _TITLE_CHARACTERS), printable(str(news["body"])))
    else:
        request = Request(address, json.dumps(news).encode(), _JSON)
    # Discord refuses urllib's own.
    request.add_header("User-Agent", "leopold-driver")
    if login:
        name, _, password = login.partition(":")
        pair = b64encode(unquote_to_bytes(f"{name}:{password}")).decode()
        request.add_unredirected_header("Authorization", f"Basic {pair}")
    return request


def _form_for(url: SplitResult) -> Form | None:
    host = url.hostname or ""
    if _SLACK_PATH.search(url.path):
        return _slack
    if _DISCORD_PATH.search(url.path) or host in ("discord.com", "discordapp.com"):
        return _discord
    if host == "hooks.slack.com" and not url.path.startswith(_SLACK_WORKFLOWS):
        return _slack
    if host.startswith("ntfy.") or url.fragment == "ntfy":
        return _ntfy
    return None


def _slack(url: str, title: str, body: str) -> Request:
    text = _fitted(f"{title}\n{body}", _SLACK_CHARACTERS, lambda part: len(_slack_escaped(part)))
    message = {"text": _slack_escaped(text), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    return Request(url, json.dumps(message).encode(), _JSON)


def _slack_escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _discord(url: str, title: str, body: str) -> Request:
    # Discord has no switch for markup, and any three backticks end a code block, however long its fence.
    text = re.sub("`(?=`)", "`\u200b", f"{title}\n{body}")
    room = _DISCORD_CHARACTERS - len("```\n\n```")
    text = _fitted(text, room, lambda part: len(part.encode("utf-16-le")) // 2)
    message = {"content": f"```\n{text}\n```", "allowed_mentions": {"parse": []}}
    native = re.sub(r"/slack/?(?=\?|$)", "", url)
    return Request(native, json.dumps(message).encode(), _JSON)


def _ntfy(url: str, title: str, body: str) -> Request:
    # A header is ASCII, and ntfy decodes RFC 2047 words in one.
    if not title.isascii() or "=?" in title:
        title = f"=?UTF-8?B?{b64encode(title.encode()).decode()}?="
    text = _fitted(body, _NTFY_BYTES, lambda part: len(part.encode()))
    return Request(url, text.encode(), {"Content-Type": "text/plain; charset=utf-8", "Title": title})


def _fitted(text: str, limit: int, size: Callable[[str], int]) -> str:
    """Cut from the middle, since the last line is the command to run next."""
    fitted = text
    kept = min(len(text), limit) // 2
    while size(fitted) > limit:
        kept = kept * 19 // 20
        fitted = text[:kept] + _CUT + text[-kept:]
    return fitted


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow with a GET, which drops the message and looks like success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None
