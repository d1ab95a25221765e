"""As much of a document as fits in one result, and how to get the rest."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from leopold_driver.errors import UsageError
from leopold_driver.leo.documents.request import Span

# Claude Code takes 25,000 tokens from a tool, and in Chinese a character is about one.
MOST_CHARACTERS = 20_000
_LONGEST_WORD = 500
_UNFINISHED_WORD = re.compile(r"[!-~]*\Z")


@dataclass(frozen=True)
class Excerpt:
    text: str
    about: str = ""
    """What the whole is, and what the text leaves out."""

    rest: str = ""
    """The arguments that would get what follows."""


def of_text(text: str, part: int) -> Excerpt:
    parts = _parts(text)
    if part > len(parts):
        raise UsageError(f"There is no part {part}: the last is {len(parts)}.")
    about = f"This is part {part} of {len(parts)}." if len(parts) > 1 else ""
    return Excerpt(parts[part - 1], about, f"part={part + 1}" if part < len(parts) else "")


def of_numbered(pieces: Iterable[tuple[int, str]], argument: str, span: Span, part: int) -> Excerpt:
    """Whole pages or rows, read no further than needed. One that is too long by itself comes in parts."""
    taken: list[str] = []
    size, rest = 0, ""
    for number, text in pieces:
        size += len(text) + 1
        if taken and size > MOST_CHARACTERS:
            rest = f'{argument}="{span.starting_at(number)}"'
            break
        taken.append(text)
    excerpt = of_text("\n".join(taken), part)
    if rest and part > 1:
        rest += ", part=1"
    return Excerpt(excerpt.text, excerpt.about, excerpt.rest or rest)


def _parts(text: str) -> list[str]:
    parts, start = [], 0
    while len(text) - start > MOST_CHARACTERS:
        end = _cut(text, start + MOST_CHARACTERS)
        parts.append(text[start:end])
        start = end
    return [*parts, text[start:]]


def _cut(text: str, limit: int) -> int:
    """After a line or else a word, since half of a secret would not be redacted."""
    line_end = text.rfind("\n", limit - MOST_CHARACTERS // 2, limit)
    if line_end >= 0:
        return line_end + 1
    word = _UNFINISHED_WORD.search(text, limit - _LONGEST_WORD, limit)
    return word.start() if word else limit
