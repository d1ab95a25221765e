"""What counts as holding the text, and a file without the lines that do."""

import codecs
import html
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from leopold_driver.errors import UsageError
from leopold_driver.leo.archive.words import folded

_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
# A digit, or a letter of a script that sets its words apart: Latin to Arabic.
_LETTER = r"[^\W_\u0900-\U0010ffff]"
_IS_LETTER = re.compile(_LETTER).match
_REST_OF_WORD = re.compile(f"{_LETTER}*")
_ESCAPE = re.compile(r"\\+(u[0-9a-fA-F]{4}|[nrt]|[^\w\s]|_)")


def _folded(text: str) -> str:
    if text.isascii():
        return " ".join(text.lower().split())
    return folded(text).translate(_STRAIGHT_QUOTES)


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1].startswith("u"):
        return chr(int(escape[1][1:], 16))
    if escape[1] in "nrt":
        return " "
    return escape[1]


def decoded(line: bytes) -> str:
    try:
        return line.decode("utf-8-sig")
    except UnicodeDecodeError:
        return line.decode("latin-1")


def is_binary(content: bytes) -> bool:
    return b"\0" in content


class Phrase:
    """Whole words in their order, whatever their case, accents and spacing: "Ann" is not in "planning"."""

    def __init__(self, text: str) -> None:
        self._words = _folded(text)
        if not any(character.isalnum() for character in self._words):
            raise UsageError('Give the words to forget, as in `leo memory forget "Elm Street"`.')
        start = f"(?<!{_LETTER})" if _IS_LETTER(self._words[0]) else ""
        end = f"(?!{_LETTER})" if _IS_LETTER(self._words[-1]) else ""
        self._start = re.compile(start + re.escape(self._words))
        self._whole = re.compile(self._start.pattern + end)

    def is_in(self, text: str) -> bool:
        plain = _folded(text)
        return self._words in plain and self._whole.search(plain) is not None

    def is_in_any_spelling(self, text: str) -> bool:
        """As it stands, or with the escapes of JSON or Markdown."""
        if self.is_in(text):
            return True
        plain = html.unescape(_ESCAPE.sub(_unescaped, text))
        return plain != text and self.is_in(plain)

    def lines_in(self, content: bytes) -> list[str]:
        lines = [decoded(line) for line in content.splitlines()]
        return [lines[number] for number in sorted(set(self._numbers(lines)))]

    def taken_from(self, content: bytes) -> bytes:
        """Every other line stays byte for byte, and so does a byte order mark."""
        body = content.removeprefix(codecs.BOM_UTF8)
        mark = content[: len(content) - len(body)]
        lines = body.splitlines(keepends=True)
        gone = set(self._numbers([decoded(line) for line in lines]))
        return mark + b"".join(line for number, line in enumerate(lines) if number not in gone)

    def taken_from_text(self, text: str) -> str:
        return self.taken_from(text.encode(errors="replace")).decode()

    def longer_forms(self, content: bytes) -> set[str]:
        """Such as a plural, which the owner may have meant too."""
        text = _folded("\n".join(decoded(line) for line in content.splitlines()))
        forms = set()
        for found in self._start.finditer(text):
            rest = _REST_OF_WORD.match(text, found.end())
            if rest and not self._whole.match(text, found.start()):
                forms.add(found[0] + rest[0])
        return forms

    def _numbers(self, lines: list[str]) -> Iterator[int]:
        """A phrase may be wrapped over several lines, though not over a blank one."""
        plain = [_folded(line) + " " for line in lines]
        ends = list(accumulate(map(len, plain)))
        for found in self._whole.finditer("".join(plain)):
            yield from range(bisect_right(ends, found.start()), bisect_right(ends, found.end() - 1) + 1)
