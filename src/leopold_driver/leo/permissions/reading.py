"""Which files a call opens, and which of them the agent may read."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from leopold_driver.gate.places import readings, within
from leopold_driver.leo.permissions.effects import Effects
from leopold_driver.leo.permissions.rules import READERS, Rule

# Installed programs, and the machine's vital signs. Nothing of a person's is kept there.
_SYSTEM = re.compile(
    r"/(s?bin|lib(64)?|sys|System/Library|nix/store|usr/(local/)?(s?bin|lib(64|exec)?|share))/.*"
    r"|/etc/os-release|/proc/(loadavg|meminfo|cpuinfo|uptime|stat|mdstat|version)"
)
# Where Claude Code puts a long result or a background command's output. Only that session knows its id.
_OUTPUT = re.compile(
    r".*/(projects|claude-\d+)/[^/]+/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/(tool-results|tasks)/[^/]+"
)
_FOLLOWS_LINKS = re.compile(r"-[a-zA-Z]*[RLh][a-zA-Z]*|--follow|--dereference.*|--copy-links|zip|scp|diff")


def opened_by(tool: str, effects: Effects) -> set[str]:
    """Any word of a command could be a path, so only those count that lead to a file, or a folder swept."""
    if tool in READERS:
        return effects.read
    programs = {words[0] for words in effects.every_command}
    opened = {path for path in effects.read if os.path.isfile(path) and not _is_run(path, programs)}
    swept = set(filter(os.path.exists, effects.swept))
    if any(_FOLLOWS_LINKS.fullmatch(word) for words in effects.every_command for word in words):
        opened.update(_links_below(swept))
    return opened | swept


class Readable:
    def __init__(
        self, workspace: str, places: Sequence[Path | str], rules: Sequence[Rule], claude: Path
    ) -> None:
        self._workspace = workspace
        self._rules = rules
        named = [*places, *_named_in_commands(rules, workspace)]
        if any(rule.names("Skill") for rule in rules):
            named += skill_folders(claude)
        self._places = {os.path.realpath(place) for place in named}

    def include(self, tool: str, real: str) -> bool:
        if _SYSTEM.fullmatch(real) or any(within(real, place) for place in self._places):
            return True
        return any(_opens(rule, tool) and rule.covers_path(real, self._workspace) for rule in self._rules)


def skill_folders(claude: Path) -> list[Path]:
    """A skill may be a link to a folder elsewhere."""
    return [claude / "skills", claude / "plugins" / "cache", *claude.glob("skills/*")]


def is_own_output(tool: str, path: str) -> bool:
    """Not for the shell, where a wildcard would find other sessions' too."""
    return tool in READERS and bool(_OUTPUT.fullmatch(os.path.realpath(path)))


def _opens(rule: Rule, tool: str) -> bool:
    """A file has to be read to be edited."""
    is_for_edits = bool(rule.detail) and (rule.names("Edit") or rule.names("Write"))
    return is_for_edits or rule.names("Read") or (tool in READERS and rule.names(tool))


def _named_in_commands(rules: Sequence[Rule], workspace: str) -> Iterator[str]:
    """`Bash(tail /var/log/syslog)` names that file. `Bash(df /)` does not name all that is below `/`."""
    for rule in rules:
        if rule.tool == "Bash" and rule.detail:
            for word in shlex.split(rule.detail.removesuffix(":*")):
                yield from filter(os.path.isfile, readings(word, workspace))


def _is_run(path: str, programs: set[str]) -> bool:
    return os.path.basename(path) in programs and os.access(path, os.X_OK)


def _links_below(folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        for parent, subfolders, files in os.walk(folder):
            yield from filter(os.path.islink, (os.path.join(parent, name) for name in (*subfolders, *files)))
