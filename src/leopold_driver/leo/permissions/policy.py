"""A ruling on each of the agent's tool calls."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import Any

from leopold_driver.gate import Gate
from leopold_driver.gate.places import Change, within
from leopold_driver.gate.rules.tools import FILE_TOOLS, SHELL_TOOLS
from leopold_driver.gate.shell.marks import shown
from leopold_driver.gate.shell.state import prefixes
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.permissions.audience import Audience, inbox_of
from leopold_driver.leo.permissions.effects import Effects, effects_of
from leopold_driver.leo.permissions.home import Logins, StartUp
from leopold_driver.leo.permissions.places import Controls, Reach, Secrets
from leopold_driver.leo.permissions.reading import Readable, is_own_output, opened_by
from leopold_driver.leo.permissions.restriction import REFUSAL, changes_leo, shows_leo
from leopold_driver.leo.permissions.rules import READERS, Rule, parse_rules, rule_for
from leopold_driver.leo.permissions.scripts import Scripts
from leopold_driver.leo.permissions.sharing import PrivateFiles, has_own_workspace
from leopold_driver.leo.permissions.skills import OwnSkills
from leopold_driver.session import Verdict

_RESOURCE_TOOLS = ("ListMcpResourcesTool", "ReadMcpResourceTool")
_ALWAYS = {
    *READERS,
    *("WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion", "WaitForMcpServers"),
    *_RESOURCE_TOOLS,
    *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop"),
}
_BYPASS = "bypass_permissions: true"
_IN_PIECES = (
    "With `-o` over a folder, a copy of the owner's credentials could come back in pieces that cannot be "
    "redacted. Search for whole lines, or name one file."
)


@dataclass(frozen=True)
class Ruling(Verdict):
    askable: bool = False
    """Whether the config merely does not allow the call, so that the owner may. Otherwise it is "never"."""

    rule: str | None = None
    """What it lacks in `allowed_tools`, if that is narrow enough to be granted with a button."""


_ALLOWED = Ruling(True)


class Permissions:
    """A session's policy. It reads the disk, never writes, and can be shared by threads."""

    def __init__(
        self,
        config: Config,
        reach: Reach,
        *,
        memory: Path,
        claude: Path,
        servers: Sequence[str],
        audience: Audience,
        given: Sequence[Path],
    ) -> None:
        """`given` are the files that its prompt is made from."""
        settings = reach.settings
        self._config = config
        self._mode = settings.permission_mode
        self._workspace = os.path.realpath(reach.workspace)
        self._writable = [os.path.realpath(memory)]
        if audience.is_private or has_own_workspace(config, reach.workspace):
            self._writable.append(self._workspace)
        self._allowed = parse_rules(settings.allowed_tools)
        self._disallowed = parse_rules(settings.disallowed_tools)
        self._servers = [Rule("", f"mcp__{server}", None) for server in servers]
        self._deny = prefixes(_commands(self._disallowed))
        self._secrets = Secrets(config)
        self._controls = Controls(config, reach, memory, claude)
        self._logins = Logins(config, claude)
        self._start_up = StartUp(self._workspace, memory)
        places: list[Path | str] = [*self._writable, *given]
        self._private, self._skills = None, None
        if audience.is_private:
            self._skills = OwnSkills(config, claude, reach.workspace)
        else:
            self._private = PrivateFiles(config, audience, claude)
            places.append(inbox_of(config, audience))
        self._readable = Readable(self._workspace, places, self._allowed, claude)

    @property
    def unsearchable(self) -> list[str]:
        """Deny rules for Claude Code itself, which then leaves those files out of its searches."""
        paths = [*self._secrets.files, *(() if self._mode == "bypassPermissions" else self._logins.paths)]
        globs = [re.sub(r"[][*?\\]", r"\\\g<0>", path) for path in paths]
        globs += (r.glob(self._workspace) for r in self._disallowed if r.tool == "Read" and r.detail)
        return [f"Read(/{glob})" for glob in globs]

    def check(self, tool: str, tool_input: Mapping[str, Any], /) -> Ruling:
        effects = effects_of(tool, tool_input, self._workspace, self._deny)
        if never := self._secret(effects) or self._disallowing(tool, tool_input, effects):
            return Ruling(False, never)
        if (
            tool == "Grep"
            and tool_input.get("-o")
            and self._secrets.exist
            and any(map(os.path.isdir, effects.read))
        ):
            return Ruling(False, _IN_PIECES)
        opened = [path for path in opened_by(tool, effects) if not is_own_output(tool, path)]
        if never := self._owners_alone(tool, tool_input, effects, opened):
            return Ruling(False, never)
        if self._mode == "bypassPermissions":
            return _ALLOWED
        if never := self._control(effects) or self._login(effects):
            return Ruling(False, never)
        if self._mode == "plan" and tool not in _ALWAYS:
            return Ruling(False, f"{tool} is not allowed: `permission_mode: plan` in leo.yaml only reads.")
        for path, _ in effects.changed:
            if self._start_up.include(path):
                return self._not_allowed(f"Other programs run or obey {shown(path)}.", _BYPASS)
        ruling = self._by_rules(tool, tool_input, effects)
        # What a server may open is set in its own config.
        if not ruling.allowed or not (tool in READERS or tool in SHELL_TOOLS):
            return ruling
        return self._read(tool, opened)

    def _by_rules(self, tool: str, tool_input: Mapping[str, Any], effects: Effects) -> Ruling:
        if tool in _ALWAYS or any(server.names(tool) for server in self._servers):
            return _ALLOWED
        rules = [rule for rule in self._allowed if rule.names(tool)]
        if tool in FILE_TOOLS:
            return self._write(tool, tool_input, effects, rules)
        if tool in SHELL_TOOLS:
            lacking = _lacking(effects, rules)
        elif any(rule.covers_fields(tool, tool_input) for rule in rules) or self._is_own_skill(
            tool, tool_input
        ):
            lacking = None
        else:
            lacking = rule_for(tool, tool_input)
        if lacking:
            return self._needs(lacking, wide=lacking == "Bash" or "*" in lacking.removesuffix(":*)"))
        return self._behind_gate(tool, tool_input)

    def _is_own_skill(self, tool: str, fields: Mapping[str, Any]) -> bool:
        if tool != "Skill" or self._skills is None:
            return False
        return self._skills.include(str(fields.get("skill", "")))

    def _secret(self, effects: Effects) -> str | None:
        for path in (*effects.read, *(path for path, _ in effects.changed)):
            if self._secrets.holds(path):
                return f"{shown(path)} holds the owner's credentials. No setting allows using it."
        for folder in effects.swept:
            for path in self._secrets.below(folder):
                return (
                    f"That would also read {path}, which holds the owner's credentials. No setting allows "
                    "that. Name the files or subfolders that you mean, or search with the Grep tool."
                )
        return None

    def _owners_alone(
        self, tool: str, fields: Mapping[str, Any], effects: Effects, opened: Sequence[str]
    ) -> str | None:
        if self._private is None:
            return None
        why = "and other people read what you say here. Do without it."
        for path in (*opened, *(path for path, _ in effects.changed)):
            if self._private.include(path):
                return f"{shown(path)} is or holds what is private to the owner, {why}"
        if any(map(shows_leo, effects.every_command)):
            return f"That `leo` command is private to the owner, {why}"
        call = f"mcp__{fields.get('server', '')}__" if tool in _RESOURCE_TOOLS else tool
        if call.startswith("mcp__") and not any(r.names(call) for r in (*self._allowed, *self._servers)):
            return f"That server is private to the owner unless a task's own `allowed_tools` names it, {why}"
        return None

    def _read(self, tool: str, opened: Sequence[str]) -> Ruling:
        reals = sorted({os.path.realpath(path) for path in opened})
        outside = [real for real in reals if not self._readable.include(tool, real)]
        if self._skills:
            outside = list(dropwhile(self._skills.hold, outside))
        if not outside:
            return _ALLOWED
        first = outside[0]
        is_folder = os.path.isdir(first)
        folder = first if is_folder else os.path.dirname(first)
        rule = f"Read(/{first.rstrip('/')}{'/**' * is_folder})"
        why = f"{shown(first)} is outside what you may read."
        wide = any(map(_is_hidden, outside)) or _takes_in_home(folder) or "*" in first or "?" in first
        return self._needs(rule, wide=wide, why=why)

    def _disallowing(self, tool: str, fields: Mapping[str, Any], effects: Effects) -> str | None:
        for rule in self._disallowed:
            if self._touches(rule, tool, fields, effects):
                return f"`{rule.text}` is in `disallowed_tools` in leo.yaml. Do without it."
        return (
            "That command is in `disallowed_tools` in leo.yaml. Do without it." if effects.forbidden else None
        )

    def _touches(self, rule: Rule, tool: str, fields: Mapping[str, Any], effects: Effects) -> bool:
        if rule.detail is None:
            return rule.names(tool)
        if rule.tool in SHELL_TOOLS:
            unclear = rule.names(tool) and not effects.complete
            return unclear or any(map(rule.covers_command, effects.every_command))
        if rule.tool in READERS or rule.tool in FILE_TOOLS:
            paths = effects.read if rule.tool in READERS else {path for path, _ in effects.changed}
            return any(rule.covers_path(os.path.realpath(path), self._workspace) for path in paths)
        return rule.names(tool) and rule.covers_fields(tool, fields)

    def _login(self, effects: Effects) -> str | None:
        named = filter(self._logins.include, (*effects.read, *(path for path, _ in effects.changed)))
        for path in (*named, *(path for folder in effects.swept for path in self._logins.below(folder))):
            return (
                f"{shown(path)} may hold the owner's keys, so only a task with `{_BYPASS}` uses it. "
                "Do without it."
            )
        return None

    def _control(self, effects: Effects) -> str | None:
        if any(map(changes_leo, effects.every_command)):
            return REFUSAL
        for path, change in effects.changed:
            if self._controls.include(path, below=change in (Change.REMOVE, Change.UNLINK)):
                return (
                    f"{shown(path)} has a say in what you may do, so only the owner changes it, or a task "
                    f"with `{_BYPASS}`. Tell the owner what you would change."
                )
            if self._scripts.include(path, below=change in (Change.REMOVE, Change.UNLINK)):
                return (
                    f"A `precheck` or `command` in leo.yaml runs {shown(path)} outside your permissions, so "
                    "only the owner changes it. Tell the owner what you would change."
                )
        return None

    @cached_property
    def _scripts(self) -> Scripts:
        return Scripts(self._config)

    def _write(self, tool: str, fields: Mapping[str, Any], effects: Effects, rules: list[Rule]) -> Ruling:
        for path, _ in effects.changed:
            real = os.path.realpath(path)
            if "/.git/" in f"{real.casefold()}/":
                return self._not_allowed(f"{real} is one of git's own files.", _BYPASS)
            named = any(rule.detail and rule.covers_path(real, self._workspace) for rule in rules)
            if not (named or any(within(real, folder) for folder in self._writable)):
                if any(rule.detail is None for rule in rules) and self._gate.check(tool, fields).allowed:
                    continue
                folder = os.path.dirname(real)
                hidden = any(_is_hidden(os.path.realpath(each)) for each, _ in effects.changed)
                wide = hidden or _takes_in_home(folder) or "*" in folder or "?" in folder
                return self._needs(f"Edit(/{folder.rstrip('/')}/**)", wide=wide)
        return _ALLOWED

    @cached_property
    def _gate(self) -> Gate:
        # Leo has rules of its own for the owner's logins.
        return Gate(self._workspace, allow=_commands(self._allowed), credentials=("keep",))

    def _behind_gate(self, tool: str, fields: Mapping[str, Any]) -> Ruling:
        verdict = self._gate.check(tool, fields)
        return _ALLOWED if verdict.allowed else self._not_allowed(verdict.reason, _BYPASS)

    def _needs(self, rule: str, *, wide: bool, why: str = "This call is not allowed.") -> Ruling:
        ruling = self._not_allowed(why, f'allowed_tools: ["{rule}"]')
        # A rule granted where others speak would let them make calls that the owner never sees.
        return ruling if wide or self._private else replace(ruling, rule=rule)

    def _not_allowed(self, why: str, setting: str) -> Ruling:
        reason = f"{why} The owner can allow it with `{setting}` in leo.yaml."
        return Ruling(False, reason, askable=self._mode != "dontAsk")


def _takes_in_home(folder: str) -> bool:
    return within(os.path.realpath(Path.home()).casefold(), folder.casefold())


def _is_hidden(real: str) -> bool:
    """Whether it is a dotfile or lies in a dot folder, where programs keep what they obey."""
    return "/." in real.removeprefix(os.path.realpath(Path.home()).rstrip("/"))


def _commands(rules: Sequence[Rule]) -> list[str]:
    return [rule.detail for rule in rules if rule.tool == "Bash" and rule.detail]


def _lacking(effects: Effects, rules: Sequence[Rule]) -> str | None:
    """A rule that the script needs. Each of its commands must be covered, however they are joined."""
    if any(rule.detail is None for rule in rules):
        return None
    for words in effects.commands:
        if words[0] != "cd" and not any(rule.covers_command(words) for rule in rules):
            verb = [word for word in words[1:2] if re.fullmatch("[a-z][a-z-]*", word)]
            return f"Bash({shown(' '.join([words[0], *verb]))}:*)"
    return None if rules and effects.complete and not effects.sets_environment else "Bash"
