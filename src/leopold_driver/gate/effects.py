"""What a command would run, read and change, as far as the shell reader can see. Nothing is judged."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from leopold_driver.gate.calls import Calls
from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.hidden import LONGEST_PATH, texts
from leopold_driver.gate.places import Change, Places, readings
from leopold_driver.gate.rules.tools import MCP_COMMAND_FIELDS, SHELL_TOOLS
from leopold_driver.gate.shell import marks, reading
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.state import Flow, Prefix, Setting, State
from leopold_driver.gate.shell.walker import LONGEST_SCRIPT, Walker
from leopold_driver.gate.shell.words import Redirect

_NAMES_ONLY = {"ls", "find", "stat", "test", "[", "du", "wc", "echo", "printf", "basename", "dirname", "cd"}


@dataclass
class Effects:
    """Paths are absolute."""

    # Those that the script itself starts, and all of them, with what wrappers such as `xargs` start.
    commands: list[list[str]] = field(default_factory=list)
    every_command: list[list[str]] = field(default_factory=list)
    read: set[str] = field(default_factory=set)
    # Folders whose every file is read.
    swept: set[str] = field(default_factory=set)
    changed: set[tuple[str, Change]] = field(default_factory=set)
    # A variable such as PATH or PAGER can make an allowed command run anything.
    sets_environment: bool = False
    forbidden: bool = False
    complete: bool = True


def foresee(tool: str, fields: Mapping[str, Any], workspace: str, deny: tuple[Prefix, ...]) -> Effects:
    """The effects of a shell or MCP tool's call. `forbidden` is set by a command that begins as in `deny`."""
    effects = Effects()
    setting = Setting(_NotedPlaces(workspace, effects), dict(os.environ), (), deny)
    if tool in SHELL_TOOLS:
        _follow(str(fields.get(SHELL_TOOLS[tool], "")), setting, effects)
        return effects
    with suppress(Denied):
        Calls(setting).judge(tool, fields)
    for name, text in texts(fields):
        if name.lower() in MCP_COMMAND_FIELDS:
            _follow(text, setting, effects)
        elif len(text) < LONGEST_PATH and "\0" not in text:
            effects.read.update(readings(text.removeprefix("file://"), workspace))
    return effects


def _follow(script: str, setting: Setting, effects: Effects) -> None:
    if len(script) > LONGEST_SCRIPT:
        raise ValueError(f"the command has more than {LONGEST_SCRIPT:,} characters")
    walker = _NotingWalker(setting, effects)
    start = Call(walker, State(setting.places.workspace))
    try:
        walker.script(marks.ANY_MARK.sub("\ufffd", script), start)
    except (Denied, RecursionError):
        effects.complete = False
    if not effects.complete:
        effects.read.update(reading.paths(reading.named_in(script), start))


class _NotedPlaces(Places):
    """Notes each change and objects to none, so that a script is followed to its end."""

    def __init__(self, workspace: str, effects: Effects) -> None:
        self.workspace = self.checkout = workspace
        self.home = os.path.realpath(os.path.expanduser("~"))
        self._protect, self._temps, self._caches, self._kept = (), set(), [], {}
        self._effects = effects

    def objections(self, path: str, change: Change) -> Iterator[Denied]:
        self._effects.changed.add((path, change))
        return iter(())


class _NotingWalker(Walker):
    def __init__(self, setting: Setting, effects: Effects) -> None:
        super().__init__(setting)
        self._effects = effects
        self._depth = 0

    def run(self, call: Call) -> Flow:
        self._step()
        self._note(call)
        self._depth += 1
        try:
            return super().run(call)
        except Denied as denial:
            self._effects.forbidden |= denial.why is Why.FORBIDDEN
            self._effects.complete &= denial.why is not Why.UNCLEAR
            return Flow.of(call.state)
        finally:
            self._depth -= 1

    def _input(self, redirect: Redirect, text: str, call: Call) -> str | None:
        if redirect.operator == "<":
            self._effects.read.update(reading.paths(self._fields(redirect.target, call), call))
        return super()._input(redirect, text, call)

    def _note(self, call: Call) -> None:
        effects = self._effects
        words = [marks.plain(word) for word in call.words]
        effects.every_command.append([call.name, *words[1:]])
        if not self._depth:
            effects.commands.append(words)
            effects.sets_environment |= any(name.isupper() for name in set(call.state.variables) - {"OLDPWD"})
        if call.name in _NAMES_ONLY:
            return
        effects.read.update(reading.paths(reading.named(call), call))
        effects.swept.update(reading.paths(reading.swept(call), call))
