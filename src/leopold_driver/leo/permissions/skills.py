"""The skills that Claude Code finds, and which of them are the owner's own."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file
from leopold_driver.gate.places import within
from leopold_driver.leo.config.env import claude_of
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.memory.persona import Persona, parse_persona
from leopold_driver.leo.permissions.places import workspaces_of
from leopold_driver.leo.permissions.rules import Rule
from leopold_driver.locks import lock_folder_of

FILE_NAME = "SKILL.md"


@dataclass(frozen=True)
class Skill:
    name: str
    path: Path
    content: bytes

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @cached_property
    def _parsed(self) -> Persona | None:
        try:
            return parse_persona(self.path, self.content.decode("utf-8-sig", errors="replace"))
        except UsageError:
            return None

    @property
    def has_hooks(self) -> bool:
        """They run outside any ruling. Claude Code reads front matter that is not quite YAML, too."""
        if self._parsed is None:
            return b"hooks" in self.content
        return "hooks" in self._parsed.fields

    def answers_to(self, name: str) -> bool:
        if name == self.name:
            return True
        if self._parsed is None:
            return f"name: {name}\n".encode() in self.content
        return name == self._parsed.fields.get("name")


class _Seen(msgspec.Struct, frozen=True):
    digest: str
    owners_digest: str = ""
    """Of the last version that the owner installed or approved."""


def find_skills(claude: Path, workspaces: Iterable[Path]) -> list[Skill]:
    """Those of the user, their plugins and the workspaces. One in a subfolder is never the owner's."""
    names: dict[Path, str] = {}
    for root in (claude, *(workspace / ".claude" for workspace in workspaces)):
        names |= {path: path.parent.name for path in root.glob(f"skills/*/{FILE_NAME}")}
        names |= {path: path.stem for path in root.glob("commands/*.md")}
    for path in claude.glob(f"plugins/cache/*/*/*/skills/*/{FILE_NAME}"):
        names[path] = f"{path.parents[3].name}:{path.parent.name}"
    skills = []
    for path, name in sorted(names.items()):
        with suppress(OSError):
            if path.is_file():
                skills.append(Skill(name, path, path.read_bytes()))
    return skills


def note_skills(config: Config, *, is_agent_at_work: bool) -> None:
    """Call as each run or turn begins and ends: only what changed between them is the owner's doing."""
    with lock_folder_of(_record_file(config)):
        before = _read_record(config)
        after = {}
        for skill in find_skills(claude_of(config), workspaces_of(config)):
            last = before.get(_key(skill), _Seen(""))
            if is_agent_at_work or skill.digest == last.digest:
                after[_key(skill)] = _Seen(skill.digest, last.owners_digest)
            else:
                after[_key(skill)] = _Seen(skill.digest, skill.digest)
        if after != before:
            _write_record(config, after)


def install_skill(config: Config, skill: Skill) -> None:
    """Write one that the owner has read and approved."""
    with lock_folder_of(_record_file(config)):
        skill.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(skill.path, skill.content, mode=0o600)
        _write_record(config, _read_record(config) | {_key(skill): _Seen(skill.digest, skill.digest)})


def is_owners(config: Config, skill: Skill) -> bool:
    return _read_record(config).get(_key(skill), _Seen("")).owners_digest == skill.digest


class OwnSkills:
    """Looks afresh at each call, since a skill may be rewritten in the middle of a turn."""

    def __init__(self, config: Config, claude: Path, workspace: Path) -> None:
        self._config = config
        self._claude = claude
        self._workspace = workspace

    def include(self, name: str) -> bool:
        """Whether every skill that Claude Code could take this name for is the owner's."""
        name = name.strip().removeprefix("/")
        # A subfolder's skill is named as a plugin's is.
        if ":" in name and os.path.exists(self._workspace / name.partition(":")[0] / ".claude"):
            return False
        meant = [skill for skill in self._found() if skill.answers_to(name)]
        return bool(meant) and all(is_owners(self._config, skill) and not skill.has_hooks for skill in meant)

    def hold(self, real: str) -> bool:
        """Whether it is one of the files that come with such a skill."""
        bundles = (skill for skill in self._found() if skill.path.name == FILE_NAME)
        holders = (skill for skill in bundles if within(real, os.path.realpath(skill.path.parent)))
        return any(is_owners(self._config, skill) for skill in holders)

    def _found(self) -> list[Skill]:
        return find_skills(self._claude, [self._workspace])


def withheld_skills(config: Config, skills: Sequence[Skill], rules: Sequence[Rule]) -> list[str]:
    """Those that a chat with other readers is not even told of. Leo's own take a rule that names them."""
    granting = [rule for rule in rules if rule.names("Skill")]
    withheld = []
    for skill in skills:
        if skill.path.is_relative_to(config.workspace / ".claude"):
            is_granted = any(rule.detail == skill.name for rule in granting)
        else:
            is_granted = any(rule.covers_fields("Skill", {"skill": skill.name}) for rule in granting)
        if not is_granted:
            withheld.append(skill.name)
    return withheld


def _key(skill: Skill) -> str:
    return skill.path.absolute().as_uri()


def _record_file(config: Config) -> Path:
    return config.state / "skills.json"


def _read_record(config: Config) -> dict[str, _Seen]:
    try:
        return msgspec.json.decode(_record_file(config).read_bytes(), type=dict[str, _Seen])
    except (FileNotFoundError, msgspec.DecodeError):
        return {}


def _write_record(config: Config, record: dict[str, _Seen]) -> None:
    replace_file(_record_file(config), msgspec.json.encode(record), mode=0o600)
