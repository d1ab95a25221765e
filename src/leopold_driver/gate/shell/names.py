"""Picks out the words of a command that may be verbs, and takes names apart."""

import re
from collections.abc import Sequence

from leopold_driver.gate.rules import verbs as rules


def parts(name: str) -> list[str]:
    """`db:drop`, `drop_db.sh` and `dropDb` are each made of the same words."""
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name)]


def subcommands(arguments: Sequence[str]) -> list[str]:
    """The operands before `--`, less settings and those that look like the value of a flag."""
    found = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        if word == "--":
            break
        is_value = before.startswith("-") and not rules.SWITCHES.fullmatch(before)
        if word and not (word.startswith(("-", "+")) or "=" in word or is_value):
            found.append(word)
    return found


def flag_values(arguments: Sequence[str], flags: str) -> list[str]:
    """For a program whose other flags are not known, so that getopt's rules would misread them."""
    wanted = flags.split()
    values = []
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag in wanted:
            values.append(value if equals else following)
    return [value for value in values if value and not value.startswith("-")]
