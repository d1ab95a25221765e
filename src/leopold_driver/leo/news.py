"""What a drive hands to `leo notify --json`."""

import json
import re

from leopold_driver.errors import UsageError

_FORM = 'The input should be one JSON object with text in "title", "body" or both'


def news_as_markdown(payload: str) -> str:
    try:
        news = json.loads(payload)
    except ValueError as error:
        raise UsageError(f"{_FORM}: {error}.") from None
    parts = [news.get(key, "") for key in ("title", "body")] if isinstance(news, dict) else []
    if not (any(parts) and all(isinstance(part, str) for part in parts)):
        raise UsageError(f"{_FORM}.")
    title, body = (_literal(part.strip()) for part in parts)
    return f"**{title}**\n\n{body}" if title else body


def _literal(text: str) -> str:
    """The news is plain text with paths and commands in it, which must arrive as they are."""
    return re.sub(r"[!-/:-@[-`{-~]", r"\\\g<0>", text)
