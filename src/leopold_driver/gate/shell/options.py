"""A program's arguments, told apart as getopt would."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    flags: tuple[tuple[str, str], ...]
    operands: list[str]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for flag, value in self.flags if flag in wanted]


def read_options(arguments: Sequence[str], valued: str = "", *, in_front: bool = False) -> Options:
    """`valued` lists the flags that take a value. With `in_front`, the first operand ends the flags."""
    takes_value = valued.split()
    flags: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            operands += rest
        elif not argument.startswith("-") or argument == "-":
            operands.append(argument)
            if in_front:
                operands += rest
        elif argument.startswith("--") or argument.partition("=")[0] in takes_value:
            flag, equals, value = argument.partition("=")
            flags.append((flag, next(rest, "") if flag in takes_value and not equals else value))
        else:
            for at, letter in enumerate(argument[1:], 2):
                if f"-{letter}" in takes_value:
                    flags.append((f"-{letter}", argument[at:] or next(rest, "")))
                    break
                flags.append((f"-{letter}", ""))
    return Options(tuple(flags), operands)
