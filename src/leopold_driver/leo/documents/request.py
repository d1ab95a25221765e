"""Which piece of a document is wanted."""

import re
from dataclasses import dataclass

from leopold_driver.errors import UsageError

_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:([-–:])\s*(\d{1,9})?\s*)?")


@dataclass(frozen=True)
class Request:
    name: str
    pages: str = ""
    sheet: str = ""
    rows: str = ""
    part: int = 1


@dataclass(frozen=True)
class Span:
    """Pages or rows, counted from 1, with both ends included."""

    first: int = 1
    last: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Span":
        if not text.strip():
            return cls()
        found = _RANGE.fullmatch(text)
        if found:
            first, dash, last = found.groups()
            span = cls(int(first), int(last or first))
            if 1 <= span.first <= (span.last or 0):
                return cls(span.first) if dash and not last else span
        raise UsageError(f'"{text}" is not a range. Give one such as "3", "3-10" or "3-", counting from 1.')

    def starting_at(self, number: int) -> str:
        return f"{number}-{self.last or ''}"
