"""Styled text cut into messages that Telegram takes, at the most natural place that fits."""

import unicodedata
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from leopold_driver.telegram.values import MAX_ENTITIES, MAX_ENTITY_DATA, MAX_TEXT, Chunk, Entity

_ENTITY_OVERHEAD = 16
_JOINER = "\u200d"


def split(whole: Chunk) -> list[Chunk]:
    """Only white space at a cut is lost. A style that spans a cut goes on in the next chunk."""
    text = whole.text.rstrip()
    ahead = deque(sorted(whole.entities, key=lambda entity: entity.start))
    found = []
    start = 0
    while start < len(text):
        end = _cut(text, start, _furthest(text, start, ahead))
        inside = []
        while ahead and ahead[0].start < end:
            inside.append(ahead.popleft())
        ahead.extendleft(entity for entity in reversed(inside) if entity.end > end)
        if (chunk := _slice(text, start, end, inside)).text:
            found.append(chunk)
        start = end
    return found


def _furthest(text: str, start: int, entities: Iterable[Entity]) -> int:
    fitting = text[start : start + MAX_TEXT].encode("utf-16-le")[: 2 * MAX_TEXT].decode("utf-16-le", "ignore")
    end = start + len(fitting)
    data = 0
    for count, entity in enumerate(entities, 1):
        data += _ENTITY_OVERHEAD + len(entity.url.encode()) + len(entity.language.encode())
        if entity.start >= end or count > MAX_ENTITIES or data > MAX_ENTITY_DATA:
            return max(start + 1, min(end, entity.start))
    return end


def _cut(text: str, start: int, end: int) -> int:
    if end == len(text):
        return end
    for separator in ("\n\n", "\n", " "):
        if (at := text.rfind(separator, (start + end) // 2, end)) >= 0:
            return at + len(separator)
    return next((at for at in range(end, start, -1) if not _inside_symbol(text, start, at)), end)


def _inside_symbol(text: str, start: int, at: int) -> bool:
    """Whether a cut before `text[at]` would break an emoji or take an accent from its letter."""
    character = text[at]
    if _is_flag_half(character):
        return len(list(takewhile(_is_flag_half, reversed(text[start:at])))) % 2 == 1
    skin_tone = "\U0001f3fb" <= character <= "\U0001f3ff"
    tag = "\U000e0020" <= character <= "\U000e007f"
    return skin_tone or tag or _JOINER in text[at - 1 : at + 1] or unicodedata.category(character)[0] == "M"


def _is_flag_half(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"


def _slice(text: str, start: int, end: int, entities: Iterable[Entity]) -> Chunk:
    end = start + len(text[start:end].rstrip())
    start = end - len(text[start:end].lstrip("\n"))
    clipped = (
        replace(entity, start=max(entity.start, start) - start, end=min(entity.end, end) - start)
        for entity in entities
    )
    return Chunk(text[start:end], tuple(entity for entity in clipped if entity.start < entity.end))
