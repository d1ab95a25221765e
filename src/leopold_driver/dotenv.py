"""Files of `NAME=value` lines: Leo's state/env, and the `.env` files of a project or a migration."""

import io
import re
import shlex
from dataclasses import dataclass

NAME = "[A-Za-z_][A-Za-z0-9_]*"
_VALUE = r""""(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>[^#\n]*)"""
_ASSIGNMENT = re.compile(
    rf"^[^\S\n]*(?:export[^\S\n]+)?(?P<name>{NAME})[^\S\n]*=[^\S\n]*(?P<written>(?:{_VALUE}).*)", re.MULTILINE
)


@dataclass(frozen=True)
class Assignment:
    name: str
    # All that follows the `=`, with its quotes and its comment.
    written: str
    # As Node's programs read it: what its quotes hold, or else all up to a `#`.
    plain_value: str

    def shell_value(self) -> str | None:
        """None unless a shell would read one word. Unlike in shlex, only a # after a space is a comment."""
        rest = io.StringIO(self.written)
        lexer = shlex.shlex(rest, posix=True)
        lexer.whitespace_split = True
        lexer.commenters = ""
        try:
            word = lexer.get_token() or ""
        except ValueError:
            return None
        if "\0" in word or rest.read().strip()[:1] not in ("", "#"):
            return None
        return word


def assignments(text: str) -> list[Assignment]:
    """Other lines are passed over. A value in quotes may go on for several lines."""
    found = []
    for match in _ASSIGNMENT.finditer(text):
        plain_value = match["double"] or match["single"] or (match["bare"] or "").strip()
        found.append(Assignment(match["name"], match["written"], plain_value))
    return found
