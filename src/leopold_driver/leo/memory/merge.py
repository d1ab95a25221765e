"""Takes one edit out of a file that has been edited since."""

from difflib import SequenceMatcher
from typing import NamedTuple

from leopold_driver.errors import LeopoldError


class Overlap(LeopoldError):
    """A later edit changed the same lines."""


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: list[bytes]


def without_edit(before: bytes | None, after: bytes | None, now: bytes | None) -> bytes | None:
    """`now`, as if `before` had never become `after`. None is a file that does not exist."""
    if now in (after, before):
        return before
    if now is None:
        raise Overlap
    base = _lines(after)
    back = _hunks(base, _lines(before))
    later = [hunk for hunk in _hunks(base, _lines(now)) if hunk not in back]
    merged: list[bytes] = []
    position = 0
    for hunk in sorted([*back, *later], key=lambda hunk: (hunk.start, hunk.end)):
        if hunk.start < position:
            raise Overlap
        merged += base[position : hunk.start] + hunk.lines
        position = hunk.end
    merged += base[position:]
    text = b"".join(line + b"\n" for line in merged)
    if not now.endswith(b"\n"):
        return text.removesuffix(b"\n")
    return text


def _lines(content: bytes | None) -> list[bytes]:
    """Without their ends, so that adding to a file that has no last one does not change its last line."""
    if not content:
        return []
    return content.removesuffix(b"\n").split(b"\n")


def _hunks(old: list[bytes], new: list[bytes]) -> list[_Hunk]:
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [_Hunk(start, end, new[first:last]) for kind, start, end, first, last in steps if kind != "equal"]
