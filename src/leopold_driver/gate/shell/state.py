"""What is known at one point of a script."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from leopold_driver.errors import UsageError
from leopold_driver.gate.denial import Why
from leopold_driver.gate.hidden import Hidden
from leopold_driver.gate.places import Places
from leopold_driver.gate.shell.marks import FOUND, UNKNOWN

Prefix = tuple[str, ...]
_MOST_STATES = 8


@dataclass(frozen=True)
class Setting:
    """What holds for every command that one gate judges."""

    places: Places
    environment: Mapping[str, str]
    allow: tuple[Prefix, ...]
    deny: tuple[Prefix, ...]
    hidden: Hidden | None = None
    own_pids: bool = False  # the agent has a pid namespace of its own
    waived: frozenset[Why] = frozenset()


def prefixes(commands: Iterable[str]) -> tuple[Prefix, ...]:
    """Each prefix as words. A final `*` or `:*`, as in Claude Code's own rules, adds nothing."""
    found = []
    for command in commands:
        try:
            words = shlex.split(re.sub(r"[: ]\*$", "", command.strip()))
        except ValueError as error:
            raise UsageError(f"cannot read the command prefix {command!r}: {error}") from None
        if words:
            found.append((os.path.basename(words[0]).casefold(), *words[1:]))
    return tuple(found)


@dataclass(frozen=True)
class State:
    """One way that the shell may stand. The folder and the values may hold marks."""

    folder: str
    variables: Mapping[str, str] = field(default_factory=dict)
    pushed: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # files that a test has found not to be there

    def assign(self, values: Mapping[str, str]) -> "State":
        return replace(self, variables={**self.variables, **values}) if values else self

    def enter(self, folder: str) -> "State":
        return replace(self, folder=folder).assign({"OLDPWD": self.folder})

    def locate(self, path: str) -> str:
        return path if path.startswith((UNKNOWN, FOUND)) else os.path.join(self.folder, path)


@dataclass(frozen=True)
class Flow:
    """How the shell may stand after a command has passed or failed, and what the command printed."""

    passed: Sequence[State]
    failed: Sequence[State]
    output: str = UNKNOWN

    @classmethod
    def of(cls, state: State, output: str = UNKNOWN) -> "Flow":
        return cls([state], [state], output)

    @classmethod
    def any_of(cls, flows: Sequence["Flow"]) -> "Flow":
        outputs = dict.fromkeys(flow.output for flow in flows if flow.output)
        return cls(
            merged(state for flow in flows for state in flow.passed),
            merged(state for flow in flows for state in flow.failed),
            "\n".join(outputs),
        )

    @property
    def states(self) -> list[State]:
        return merged([*self.passed, *self.failed])


def merged(states: Iterable[State]) -> list[State]:
    """The distinct states or, when they are too many, what those in each folder agree on."""
    distinct: list[State] = []
    for state in states:
        if state not in distinct:
            distinct.append(state)
    if len(distinct) <= _MOST_STATES:
        return distinct
    first = distinct[0]
    values = {
        name: first.variables[name] if len({s.variables.get(name) for s in distinct}) == 1 else UNKNOWN
        for name in {name for state in distinct for name in state.variables}
    }
    folders = list(dict.fromkeys(state.folder for state in distinct))
    return [State(folder, values) for folder in (folders if len(folders) <= _MOST_STATES else [UNKNOWN])]
