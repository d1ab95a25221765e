"""Changes a folder's path in shell text, and leaves every other character as its author wrote it."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from leopold_driver.driver.workspace.copy.mentions import edited, mentions

_HOME = re.compile(r"\$HOME\b|\$\{HOME\}")
_TILDE = re.compile(r"(?<![^\s=:;&|(<>])~(?=[/\s;&|)]|$)")
_COMMENT = re.compile(r"(?<![^\s;&|(])#.*")
_RUNS_NEXT_WORD = re.compile(r"(?:^|[ /])(?:(?:ba|da|z|k)?sh(?: -\S+| pipefail)* -\w*c|eval)$")


class _Letter(NamedTuple):
    """A character as the command receives it, where it is written, and the quote that is open there."""

    value: str
    start: int
    end: int
    quote: str


def replace_in_shell(script: str, old: Path, new: Path) -> str:
    return edited(script, _edits(script, old, new))


def _edits(script: str, old: Path, new: Path) -> list[tuple[int, int, str]]:
    edits = []
    earlier: list[str] = []
    for word in _words(script):
        text = "".join(letter.value for letter in word)
        if _RUNS_NEXT_WORD.search(" ".join(earlier[-6:])):
            found = _edits(text, old, new)
        else:
            found = [(start, end, str(new)) for start, end in mentions(text, old, new)]
        for start, end, replacement in found:
            first, last = word[start], word[end - 1]
            rest_of_home = "".join(letter.value for letter in word[end:] if letter.start == last.start)
            edits.append((first.start, last.end, _quoted(replacement + rest_of_home, first, last)))
        earlier.append(text)
    return edits


def _quoted(text: str, first: _Letter, last: _Letter) -> str:
    """The text, written to begin in the quote of `first` and to leave the quote of `last` open."""
    match first.quote:
        case "'":
            written = text.replace("'", "'\"'\"'")
        case '"':
            written = re.sub(r'[\\"$`]', r"\\\g<0>", text)
        case "$'":
            written = re.sub(r"[\\']", r"\\\g<0>", text)
        case _:
            written = shlex.quote(text)
    if first.quote == last.quote:
        return written
    return written + first.quote[-1:] + last.quote


def _words(script: str) -> Iterator[list[_Letter]]:
    word: list[_Letter] = []
    for letter in _Reader(script).letters():
        if letter is not None:
            word.append(letter)
        elif word:
            yield word
            word = []
    yield word


class _Reader:
    """Takes the quoting off. It expands only the home folder, and yields None between words."""

    def __init__(self, script: str) -> None:
        self._script = script
        self._position = 0
        self._quote = ""
        # For each open substitution or subshell: what closes it, and the quote to go back to.
        self._open: list[tuple[str, str]] = []

    def letters(self) -> Iterator[_Letter | None]:
        while self._position < len(self._script):
            yield from self._next()

    def _next(self) -> list[_Letter | None]:
        character = self._script[self._position]
        pair = self._script[self._position : self._position + 2]
        if self._quote.endswith(character):
            return self._enter("", 1)
        if character == "\\" and self._escapes(pair[1:]):
            return self._take(pair[1:].strip("\n"), 2)
        if self._quote in ("'", "$'"):
            return self._take(character, 1)
        if home := _HOME.match(self._script, self._position):
            return self._take(os.path.expanduser("~"), len(home[0]))
        if not self._quote and self._open and character == self._open[-1][0]:
            self._quote = self._open.pop()[1]
            # A slash after a substitution continues a path; it does not begin one.
            return [None, *self._take(")", 1)]
        if pair == "$(":
            return self._nest(")", 2)
        if character == "`":
            return self._nest("`", 1)
        if self._quote:
            return self._take(character, 1)
        return self._unquoted(character, pair)

    def _unquoted(self, character: str, pair: str) -> list[_Letter | None]:
        if pair == "$'":
            return self._enter(pair, 2)
        if character in "'\"":
            return self._enter(character, 1)
        if character == "(":
            return self._nest(")", 1)
        if _TILDE.match(self._script, self._position):
            return self._take(os.path.expanduser("~"), 1)
        if comment := _COMMENT.match(self._script, self._position):
            return self._take("", len(comment[0]))
        if character in " \t\n;&|<>)":
            self._position += 1
            return [None]
        return self._take(character, 1)

    def _escapes(self, following: str) -> bool:
        if not self._quote:
            return True
        return following in {"'": (), '"': tuple('\\"$`\n'), "$'": tuple("\\'\"")}[self._quote]

    def _take(self, value: str, length: int) -> list[_Letter | None]:
        start = self._position
        self._position += length
        return [_Letter(character, start, self._position, self._quote) for character in value]

    def _enter(self, quote: str, length: int) -> list[_Letter | None]:
        self._quote = quote
        return self._take("", length)

    def _nest(self, closer: str, length: int) -> list[_Letter | None]:
        self._open.append((closer, self._quote))
        return [None, *self._enter("", length)]
