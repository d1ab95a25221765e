"""How a fault in leo.yaml is worded."""

import re
from collections.abc import Iterable
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.text import one_line

BOT_TOKEN = re.compile(r"[0-9]{5,}:[\w-]{20,}")


class ConfigError(UsageError):
    """leo.yaml is missing, or says something that cannot be used."""

    def __init__(self, cause: str, path: Path | None = None, line: int | None = None) -> None:
        super().__init__(placed(cause, path, line))


def placed(cause: str, path: Path | None, line: int | None = None) -> str:
    """The message with its place in front. A token that was pasted in the wrong place is blanked."""
    place = ":".join(str(part) for part in (path, line) if part is not None)
    return BOT_TOKEN.sub("[token]", f"{place}: {cause}" if place else cause)


def quoted(text: str) -> str:
    return f'"{one_line(BOT_TOKEN.sub("[token]", text[:1000]), 60)}"'


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.7) -> str:
    """The end of a message that names the nearest known word, or nothing."""
    from difflib import get_close_matches

    spelled = {name.casefold(): name for name in known}
    near = get_close_matches(word[:200].casefold(), spelled, 1, cutoff)
    return f'; did you mean "{spelled[near[0]]}"?' if near else ""
