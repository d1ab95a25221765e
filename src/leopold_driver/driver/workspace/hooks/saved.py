"""The owner's `pre-commit` and `commit-msg` hooks and their files, as they were at one moment."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.driver.workspace.hooks.config import HookConfig
from leopold_driver.files import remove_tree
from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import git

PRE_COMMIT = "pre-commit"
COMMIT_MSG = "commit-msg"

_GITS_FOLDER = Path(".git/hooks")
# Where a scratch copy has a hooks folder that is neither git's own nor among the project's files.
_OUTSIDE_FOLDER = Path(".git/outside-hooks")
# Husky's hooks in `.husky/_` only start the owner's, one folder up.
_HUSKYS_FOLDER = "_"
# With these tools the hook is a stub, and this file says what it checks.
_DEFINITIONS = re.compile(
    r"(\.pre-commit-config|\.?lefthook(-local)?|\.lintstagedrc|lint-staged\.config"
    r"|\.commitlintrc|commitlint\.config|\.overcommit)(\.\w+)?"
)
_INTERPRETERS = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|ruby|perl")
_SHELL_SCRIPT = re.compile(rb"#![^\n]*\b(ba|da|z)?sh\b")


@dataclass(frozen=True)
class Hook:
    event: str
    # What the owner knows it by: its file, or its name in config.
    name: str
    # For a shell at the repository's root. Arguments are added to it.
    command: str


@dataclass(frozen=True)
class _File:
    content: bytes
    mode: int


class SavedHooks:
    """Paths are relative to the root of the checkout, and so to that of a scratch copy."""

    def __init__(self, repository: Repository) -> None:
        self.hooks: list[Hook] = []
        self._root = repository.root
        self._files: dict[Path, _File] = {}
        self._links: dict[Path, Path] = {}
        self._gits_folder = repository.common_dir / "hooks"
        self._folder = self._hooks_folder()
        self._place = self._place_of_folder()
        config = HookConfig(self._root)
        for event in filter(config.is_enabled, (PRE_COMMIT, COMMIT_MSG)):
            for name, command in config.commands(event).items():
                self._add_command(event, name, command)
            self._add_file(event)
        if self.hooks:
            self._save_files()

    def command_for(self, hook: Hook) -> str:
        """A hook from outside the project may need its surroundings, so it runs there until it changes."""
        saved = _OUTSIDE_FOLDER / hook.event
        if hook.command != shlex.quote(f"./{saved}") or not self._outside_is_unchanged():
            return hook.command
        # Only the saved one can be pointed at the copy.
        if saved not in self._files or os.fsencode(self._root) in self._files[saved].content:
            return hook.command
        return shlex.quote(str(self._folder / hook.event))

    def put_in(self, root: Path, redirected: Callable[[str], str]) -> list[str]:
        """Write the files that differ in a scratch copy, and name them."""
        written = []
        for path, file in self._files.items():
            wanted = file
            if _SHELL_SCRIPT.match(file.content) or path.name in (PRE_COMMIT, COMMIT_MSG):
                wanted = _File(os.fsencode(redirected(os.fsdecode(file.content))), file.mode)
            if (root / path).resolve() == root / path and _read(root / path) == wanted:
                continue
            _make_way(root, path)
            (root / path).write_bytes(wanted.content)
            (root / path).chmod(wanted.mode)
            written.append(path.as_posix())
        for path, target in self._links.items():
            _make_way(root, path)
            (root / path).symlink_to(os.path.relpath(root / target, (root / path).parent))
            written.append(path.as_posix())
        return written

    def _hooks_folder(self) -> Path:
        answer = git("rev-parse", "--git-path", "hooks", cwd=self._root)
        return (self._root / os.fsdecode(answer).removesuffix("\n")).resolve()

    def _place_of_folder(self) -> Path:
        if self._is_in_tree(self._folder):
            return self._folder.relative_to(self._root)
        if self._folder == self._gits_folder.resolve():
            return _GITS_FOLDER
        return _OUTSIDE_FOLDER

    def _is_in_tree(self, path: Path) -> bool:
        return path.is_relative_to(self._root) and not path.is_relative_to(self._root / ".git")

    def _add_command(self, event: str, name: str, command: str) -> None:
        script = f'{command} "$@"'
        self.hooks.append(Hook(event, f"hook.{name}", shlex.join(["sh", "-c", script, name])))
        with suppress(ValueError, StopIteration):
            program = next(word for word in shlex.split(command) if not _INTERPRETERS.fullmatch(word))
            path = Path(os.path.normpath(self._root / os.path.expanduser(program)))
            if self._is_in_tree(path):
                self._save(path, path.relative_to(self._root))

    def _add_file(self, event: str) -> None:
        file = self._folder / event
        if not file.is_file() or not os.access(file, os.X_OK):
            return
        if self._is_huskys() and not (self._folder.parent / event).is_file():
            return
        name = str(file).removeprefix(f"{self._root}/")
        self.hooks.append(Hook(event, name, shlex.quote(f"./{self._place / event}")))

    def _is_huskys(self) -> bool:
        return self._place.name == _HUSKYS_FOLDER and (self._folder / "h").is_file()

    def _save_files(self) -> None:
        # A global hook often goes on to call the repository's own.
        folders = {_GITS_FOLDER: self._gits_folder, self._place: self._folder}
        if self._is_huskys():
            folders[self._place.parent] = self._folder.parent
        for place, folder in folders.items():
            for path in self._files_in(folder):
                self._save(path, place / path.relative_to(folder))
        for name in filter(_DEFINITIONS.fullmatch, os.listdir(self._root)):
            self._save(self._root / name, Path(name))

    def _files_in(self, folder: Path) -> Iterable[Path]:
        if self._root.is_relative_to(folder):
            return [folder / PRE_COMMIT, folder / COMMIT_MSG]
        paths = []
        for parent, subfolders, names in os.walk(folder, followlinks=True):
            subfolders[:] = [name for name in subfolders if name not in (".git", "node_modules")]
            paths += [Path(parent, name) for name in names if not name.endswith(".sample")]
        return paths

    def _save(self, path: Path, place: Path) -> None:
        file = _read(path)
        if file is None:
            return
        target = path.resolve()
        if target != self._root / place and self._is_in_tree(target):
            # A script may follow the link to find its neighbours.
            self._links[place] = target.relative_to(self._root)
            place = self._links[place]
        self._files[place] = file

    def _outside_is_unchanged(self) -> bool:
        if any(path.is_relative_to(_OUTSIDE_FOLDER) for path in self._links):
            return False
        if self._folder.is_relative_to(self._root):
            return False
        saved = (path for path in self._files if path.is_relative_to(_OUTSIDE_FOLDER))
        return all(
            _read(self._folder / path.relative_to(_OUTSIDE_FOLDER)) == self._files[path] for path in saved
        )


def _read(path: Path) -> _File | None:
    with suppress(OSError):
        if path.is_file():
            return _File(path.read_bytes(), 0o755 if os.access(path, os.X_OK) else 0o644)
    return None


def _make_way(root: Path, path: Path) -> None:
    """An item may have put a file or a link in the way, and a link may lead to the owner's files."""
    for folder in reversed(path.parents[:-1]):
        if (root / folder).is_symlink() or (root / folder).is_file():
            (root / folder).unlink()
        (root / folder).mkdir(exist_ok=True)
    remove_tree(root / path)
