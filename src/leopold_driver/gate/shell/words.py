"""The words and redirects of one simple command.

tree-sitter finds where commands begin and end, but its words cannot be trusted: it splits `$a/$b/c`, takes
the arguments after a redirect for its target, and overlooks backticks in several places.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import tree_sitter
import tree_sitter_bash

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.shell.marks import HEREDOC

BASH = tree_sitter.Language(tree_sitter_bash.language())
_MOST_TRIES = 200


@dataclass(frozen=True)
class Text:
    text: str
    quoted: bool


@dataclass(frozen=True)
class Variable:
    name: str
    quoted: bool
    operation: "Word" = ()  # all that follows the name in `${name...}`


@dataclass(frozen=True)
class Substitution:
    script: str
    quoted: bool
    opener: str = "$("


@dataclass(frozen=True)
class Arithmetic:
    inner: "Word"


@dataclass(frozen=True)
class Array:
    items: tuple["Word", ...]


Part = Text | Variable | Substitution | Arithmetic | Array
Word = tuple[Part, ...]


@dataclass(frozen=True)
class Redirect:
    operator: str
    target: Word


def unreadable() -> Denied:
    return Denied(Why.UNCLEAR, "how the shell would read this command (is a quote or a bracket left open?)")


_GAP = re.compile(r"(?:[ \t]|\\\n)*")
_GAP_IN_ARRAY = re.compile(r"(?:\s|\\\n|#.*)*")
_REDIRECT = re.compile(r"(?:\d*|\{\w+\})(<<<|&>>|&>|>>|>\||>&|<&|<>|[<>](?!\())")
_NAME = re.compile(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
_BRACED_NAME = re.compile(r"[#!]?(?:\w+|[@*#?$!-])|", re.ASCII)
_ORDINARY = re.compile(r"[^\s\\'\"$`;&|<>(){}]+|.", re.DOTALL)
_SINGLE = re.compile(r"'([^']*)'")
_ANSI = re.compile(r"\$'((?:\\.|[^'\\])*)'", re.DOTALL)
_ANSI_ESCAPE = re.compile(r"\\(?:x[\da-fA-F]{2}|u[\da-cA-C][\da-fA-F]{3}|[0-3]?[0-7]{1,2}|[abfnrtv\\'\"])")
_BACKTICKS = re.compile(r"`((?:\\.|[^`\\])*)`", re.DOTALL)
_LONE_DOLLAR = re.compile(rb"""\$(?![\w@*#?$!({['"-]|\\\n)""")
_WORD_END = " \t\n;&|<>()"


def tree_of(source: bytes) -> tree_sitter.Node:
    """tree-sitter trips on a `$` that starts nothing, as in `s/a$/b/`, so it is shown a letter there."""
    return tree_sitter.Parser(BASH).parse(_LONE_DOLLAR.sub(b"_", source)).root_node


def unescape(text: str) -> str:
    return _ANSI_ESCAPE.sub(lambda found: codecs.decode(found[0], "unicode_escape"), text).replace("\0", "")


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def command(self) -> tuple[tuple[Word, ...], tuple[Redirect, ...]]:
        """Read up to the end of the text, or to whatever ends a command before that."""
        words: list[Word] = []
        redirects: list[Redirect] = []
        while True:
            self._take(_GAP)
            if self._sees("#"):
                break
            if redirect := _REDIRECT.match(self.text, self.at):
                self.at = redirect.end()
                self._take(_GAP)
                redirects.append(_redirect(redirect[1], self.until(_WORD_END)))
            elif word := self.until(_WORD_END):
                words.append(word)
            else:
                break
        return tuple(words), tuple(redirects)

    def until(self, ends: str, *, quoted: bool = False) -> Word:
        parts: list[Part] = []
        while self.at < len(self.text):
            if not quoted and self._sees("<(", ">("):
                parts.append(self._substitution(quoted))
            elif ends == _WORD_END and self._sees("(") and parts:
                parts.append(self._array(parts[-1]))
            elif self.text[self.at] in ends:
                break
            else:
                parts += self._parts(quoted, ends)
        return tuple(_joined(parts))

    def _parts(self, quoted: bool, ends: str) -> Word:
        if self._sees("\\"):
            escaped = self.text[self.at + 1 : self.at + 2]
            self.at = min(self.at + 2, len(self.text))
            if escaped == "\n":
                return ()
            return (Text("\\" + escaped if quoted and escaped not in "$`\\" + ends else escaped, True),)
        if self._sees("`"):
            return (Substitution(re.sub(r"\\([`$\\])", r"\1", self._take(_BACKTICKS)[1]), quoted),)
        if not quoted and self._sees("'"):
            return (Text(self._take(_SINGLE)[1], True),)
        if not quoted and self._sees("$'"):
            return (Text(unescape(self._take(_ANSI)[1]), True),)
        if not quoted and self._sees('"', '$"'):
            self.at = self.text.index('"', self.at) + 1
            return self._closed('"', quoted=True) or (Text("", True),)
        if self._sees("$("):
            return (self._substitution(quoted),)
        if self._sees("${"):
            self.at += 2
            return (Variable(self._take(_BRACED_NAME)[0], quoted, self._closed("}")),)
        if self._sees("$") and _NAME.match(self.text, self.at + 1):
            self.at += 1
            return (Variable(self._take(_NAME)[0], quoted),)
        return (Text(self._take(_ORDINARY)[0], quoted),)

    def _closed(self, end: str, *, quoted: bool = False) -> Word:
        inner = self.until(end, quoted=quoted)
        if not self._sees(end):
            raise unreadable()
        self.at += 1
        return inner

    def _substitution(self, quoted: bool) -> Part:
        """It ends at the first bracket that makes it whole."""
        start = end = self.at
        for _ in range(_MOST_TRIES):
            end = self.text.find(")", end) + 1
            if not end:
                break
            whole = self.text[start:end]
            arithmetic = re.fullmatch(r"\$\(\((.*)\)\)", whole, re.DOTALL)
            if arithmetic and _balanced(arithmetic[1]):
                self.at = end
                return Arithmetic(Scanner(arithmetic[1]).until("", quoted=True))
            if not tree_of(f": $( {whole[2:]}".encode()).has_error:
                self.at = end
                return Substitution(whole[2:-1], quoted, whole[:2])
        raise unreadable()

    def _array(self, before: Part) -> Array:
        if not (isinstance(before, Text) and before.text.endswith("=")):
            raise unreadable()
        self.at += 1
        items = []
        while self._take(_GAP_IN_ARRAY) and (item := self.until(_WORD_END)):
            items.append(item)
        if self._closed(")"):
            raise unreadable()
        return Array(tuple(items))

    def _sees(self, *starts: str) -> bool:
        return self.text.startswith(starts, self.at)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        found = pattern.match(self.text, self.at)
        if not found:
            raise unreadable()
        self.at = found.end()
        return found


def _joined(parts: list[Part]) -> Iterator[Part]:
    for quoted, run in groupby(parts, lambda part: part.quoted if isinstance(part, Text) else None):
        if quoted is None:
            yield from run
        else:
            yield Text("".join(part.text for part in run if isinstance(part, Text)), quoted)


def heredoc_word(body: bytes, *, literal: bool) -> bytes:
    """A heredoc's body as one plain word, which the scanner reads back."""
    return f"{HEREDOC}{int(literal)}{body.hex()}".encode()


def _redirect(operator: str, target: Word) -> Redirect:
    match target:
        case (Text(text),) if text.startswith(HEREDOC):
            body = bytes.fromhex(text[2:]).decode()
            word = (Text(body, True),) if text[1] == "1" else Scanner(body).until("", quoted=True)
            return Redirect("<<<", word)
    return Redirect(operator, target)


def _balanced(text: str) -> bool:
    depth = 0
    for bracket in re.findall(r"[()]", text):
        depth += 1 if bracket == "(" else -1
        if depth < 0:
            return False
    return depth == 0
