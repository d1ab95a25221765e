"""Which files go into a backup, and why each of the others stays behind."""

import gzip
import itertools
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

from leopold_driver.leo.backup import manifest
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.document import Node
from leopold_driver.leo.config.env import claude_of
from leopold_driver.leo.config.load import absolute
from leopold_driver.leo.memory.persona import memory_folders
from leopold_driver.leo.memory.watched import INDEX, entry_of, notes_root
from leopold_driver.leo.permissions.places import MCP_CONFIG, workspaces_of

LARGEST_BYTES = 10 << 20
MOST_BYTES = 200 << 20
MOST_FILES = 20_000
_CACHE = re.compile(r"node_modules|\.?venv|__pycache__|\.(\w+_)?cache|\.tox|\.nox")
_OWN_FILES = ("USER.md", "HEARTBEAT.md", INDEX, MCP_CONFIG)
_OWN_FOLDERS = ("daily", ".claude/skills", ".claude/commands")
_LOGS_OF_THIS_MACHINE = ("chat.log", "tick.log")


def prompt_files(root: Node, workspace: Path) -> dict[str, Path]:
    """By the task's place in leo.yaml. They are read as written, so that a broken task has its file too."""
    tasks = {f"tasks/{key.text}": node for key, node in root.get("tasks").entries()}
    found = {}
    for place, node in (tasks | {"heartbeat": root.get("heartbeat")}).items():
        usual = "HEARTBEAT.md" if place == "heartbeat" and not node.empty else ""
        file, folder = (
            os.path.expanduser((node.get(key).text or "").strip()) for key in ("prompt_file", "workspace")
        )
        if (file or usual) and "\0" not in file + folder:
            found[place] = absolute(workspace / folder / (file or usual))
    return found


def spellings(path: Path) -> list[str]:
    return list(dict.fromkeys(map(str, (absolute(path), entry_of(path), os.path.realpath(path)))))


class Contents:
    """What Leo cannot do without is taken whatever its size, and through a link. The rest is as fits."""

    def __init__(self, config: Config, root: Node) -> None:
        self.files: dict[str, Path] = {}
        self.links: dict[str, str] = {}
        self.prompts: dict[str, str] = {}
        self.left_out: dict[Path, str] = {}
        self._config = config
        self._room = MOST_BYTES
        self._links_seen: dict[str, Path] = {}
        self._memories = memory_folders(config.name, config.workspace, claude_of(config))
        self.origins = {
            "workspace": spellings(config.workspace),
            "state": spellings(config.state),
            "memory": spellings(self._memories["user"]),
        }
        self.persona = self._member_of(config.agent_file) or manifest.PERSONA
        self._add_own(root)
        self._add_other_workspaces()
        self._add_rest()
        self._sort_links()
        self._add_state()

    def _add_own(self, root: Node) -> None:
        config = self._config
        self._add_file(manifest.CONFIG, config.path)
        self._add_file(self.persona, config.agent_file)
        folders = [*self._memories.values(), *(config.workspace / name for name in _OWN_FOLDERS)]
        for folder in (*folders, notes_root(config)):
            self._add_folder(self._member_of(folder) or self._brought(folder), folder)
        files = [folder / INDEX for folder in self._memories.values()]
        for path in (*files, *(config.workspace / name for name in _OWN_FILES)):
            self._add_named(path)
        for place, path in prompt_files(root, config.workspace).items():
            if path.is_file():
                self.prompts[place] = self._add_named(path)

    def _add_other_workspaces(self) -> None:
        config = self._config
        for workspace in sorted(workspaces_of(config)):
            if self._member_of(workspace):
                continue
            self.left_out[workspace] = "another task's workspace"
            for scope, folder in memory_folders(config.name, workspace, claude_of(config)).items():
                if scope != "user" and folder.is_dir():
                    self._add_folder(self._brought(folder), folder)

    def _add_rest(self) -> None:
        workspace = self._config.workspace
        if Path.home().resolve().is_relative_to(workspace.resolve()):
            self.left_out[workspace] = "all but Leo's own files, since it is your whole home"
        elif workspace.is_dir():
            self._walk("workspace", workspace, is_needed=False)

    def _add_state(self) -> None:
        """Last, so that the record of the skills is no older than they are."""
        state = self._config.state
        logs = [path.name for path in sorted(state.glob("*.log")) if path.name not in _LOGS_OF_THIS_MACHINE]
        for name in (*logs, "env", "migrated.json", "skills.json"):
            if (state / name).is_file():
                self.files[f"state/{name}"] = state / name
        for name, why in (("inbox", "files sent in chat"), ("whisper", "the voice model")):
            if (state / name).exists():
                self.left_out[state / name] = why

    def _member_of(self, path: Path) -> str | None:
        by_real_name = manifest.member_at(self.origins, entry_of(path))
        return by_real_name or manifest.member_at(self.origins, absolute(path))

    def _brought(self, path: Path) -> str:
        for number in itertools.count(1):
            member = f"{manifest.BROUGHT}/{number}"
            is_taken = any(other.startswith(f"{member}/") for other in self.origins)
            if not is_taken and not os.path.lexists(self._config.workspace / member.partition("/")[2]):
                break
        return f"{member}/{path.name}"

    def _add_named(self, path: Path) -> str:
        member = self._member_of(path) or self._brought(path)
        real = Path(os.path.realpath(path))
        if not path.is_symlink() or self._member_of(real) in (None, member):
            self._add_file(member, path)
        elif path.is_file():
            self.links[member] = self._add_named(real)
        return member

    def _add_file(self, member: str, path: Path) -> None:
        if path.is_file():
            self.origins[member] = spellings(path)
            self.files[member] = path

    def _add_folder(self, member: str, folder: Path) -> None:
        if folder.is_dir():
            self.origins[member] = spellings(folder)
            self._walk(member, folder, is_needed=True)

    def _walk(self, member: str, folder: Path, *, is_needed: bool) -> None:
        for path in sorted(folder.iterdir()):
            name = f"{member}/{path.name}"
            if name in self.origins or name in self.links or self._is_dealt_with(path):
                continue
            why = self._why_not(name, path, is_needed=is_needed)
            if why:
                self.left_out[path] = why
            elif path.is_symlink():
                self._links_seen[name] = path
            elif path.is_dir():
                self._walk(name, path, is_needed=is_needed)
            else:
                self.files[name] = path

    def _is_dealt_with(self, path: Path) -> bool:
        return str(path) in (*self.origins["state"], *self.origins[manifest.CONFIG])

    def _why_not(self, member: str, path: Path, *, is_needed: bool) -> str:
        if not manifest.is_member(member):
            return "its place is one of Leo's own"
        if path.is_symlink():
            return ""
        if path.is_dir():
            return _why_not_folder(member, path, is_needed=is_needed)
        if not path.is_file():
            return "not a plain file"
        if is_needed:
            return ""
        if not os.access(path, os.R_OK):
            return "it cannot be read"
        if _is_backup(path):
            return "another backup"
        return self._why_no_room(path)

    def _why_no_room(self, path: Path) -> str:
        with suppress(FileNotFoundError):
            size = path.stat().st_size
            if size > LARGEST_BYTES:
                return f"over {LARGEST_BYTES >> 20} MiB"
            if size > self._room or len(self.files) >= MOST_FILES:
                return f"past the limit of {MOST_BYTES >> 20} MiB or {MOST_FILES:,} files in all"
            self._room -= size
        return ""

    def _sort_links(self) -> None:
        for member, path in self._links_seen.items():
            if member in self.files or member in self.links:
                continue
            target = manifest.member_at(self.origins, Path(os.path.realpath(path)))
            is_gone_through = any(other.startswith(f"{member}/") for other in (*self.files, *self.links))
            if target and target != member and not is_gone_through:
                self.links[member] = target
            else:
                self.left_out[path] = f"a link to {path.readlink()}"


def _why_not_folder(member: str, folder: Path, *, is_needed: bool) -> str:
    if member == "workspace/inbox":
        return "files sent in chat"
    if folder.name == ".git":
        return "git's own files"
    if _CACHE.fullmatch(folder.name):
        return "a cache"
    if not is_needed and not os.access(folder, os.R_OK | os.X_OK):
        return "it cannot be read"
    return ""


def _is_backup(path: Path) -> bool:
    start = f"{manifest.MANIFEST}\0".encode()
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        return file.read(len(start)) == start
    return False
