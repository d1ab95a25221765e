"""A change as the owner reads it."""

from datetime import datetime
from difflib import unified_diff
from zoneinfo import ZoneInfo

from leopold_driver.leo.memory.store import Change, Edit
from leopold_driver.leo.memory.watched import is_partial


def heading(change: Change, timezone: str) -> str:
    when = datetime.fromtimestamp(change.time, ZoneInfo(timezone))
    return f"{change.id}  {when:%Y-%m-%d %H:%M}  {change.author}"


def file_heading(edit: Edit) -> str:
    if edit.before.content is None:
        return f"{edit.path} (created)"
    if edit.after is None:
        return f"{edit.path} (deleted)"
    return str(edit.path)


def changed_lines(edit: Edit) -> list[str]:
    """Each begins with + or -."""
    difference = list(unified_diff(_lines(edit.before.content), _lines(edit.after), n=0))
    return [line for line in difference[2:] if not line.startswith("@@")]


def _lines(content: bytes | None) -> list[str]:
    if is_partial(content):
        return ["(too large to keep)"]
    return (content or b"").decode("utf-8-sig", errors="replace").splitlines()
