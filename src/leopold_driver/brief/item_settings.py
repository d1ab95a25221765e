"""`@repeat [N]` and `@model NAME`. Both words are common in code, so each counts only as a whole line."""

import re
from dataclasses import dataclass

from .markdown import BULLET

DEFAULT_ROUNDS = 10

_OPENING = rf"\s*(?:{BULLET}\s+)?(?P<mark>[*_]*)@"
_REPEAT = re.compile(rf"{_OPENING}repeat:?(?P=mark):?(?:\s+`?(?P<rounds>\d{{1,6}})`?)?\s*", re.IGNORECASE)
_MODEL = re.compile(rf"{_OPENING}model:?(?P=mark):?\s+`?(?P<name>\w[^\s`]*(?<![.,;:]))`?\s*", re.IGNORECASE)
_MENTION = re.compile(
    r"(?<![\w/@.])@(repeat|repeats|repat|reapeat|repeate|model|modle)(?![\w/(.-])", re.IGNORECASE
)


@dataclass(frozen=True)
class Setting:
    repeat: int | None = None
    model: str | None = None


def read_setting(line: str) -> Setting | None:
    if match := _REPEAT.fullmatch(line):
        return Setting(repeat=int(match["rounds"] or DEFAULT_ROUNDS))
    if match := _MODEL.fullmatch(line):
        return Setting(model=match["name"])
    return None


def near_setting(prose: str) -> str | None:
    """What to tell the owner of a line that may have been meant as one."""
    match = _MENTION.search(prose)
    if match is None:
        return None
    form = '"@repeat" or "@repeat N"'
    if match[1].lower().startswith("m"):
        form = '"@model NAME"'
    return f'"{match[0]}" is read as text here; as a marker, write {form} on a line of its own'
