"""Moving the owner's workspace from one snapshot to another.

Each step looks at the disk first and keeps no record, so running it again finishes an interrupted restore.
Every path is reached through folders opened one by one, never through a symlink.
"""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.driver.workspace.snapshots.entries import (
    DRAFT_SUFFIX,
    LINK,
    Entry,
    database_files,
    fingerprint,
    folders_of,
    read_entry,
    same,
    unwritable,
    within,
)
from leopold_driver.driver.workspace.snapshots.move import OPEN_FOLDER, Move
from leopold_driver.driver.workspace.snapshots.progress import Tally
from leopold_driver.files import sync

_NO_SUCH_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
# These concern one path, so the others can go on. A full disk, say, stops the restore.
_IN_THE_WAY = (*_NO_SUCH_FOLDER, errno.EACCES, errno.EPERM, errno.ENOTEMPTY, errno.EEXIST, errno.EBUSY)


@dataclass(frozen=True)
class Restore:
    move: Move
    fetch: Callable[[str], bytes]
    tally: Tally

    def run(self) -> tuple[str, ...]:
        """Returns the paths that were left alone."""
        move = self.move
        left = {path for path in move.paths if self._is_in_changed_database(path)}
        self.tally.add(len(left))
        left |= self._each(self._remove, [path for path in move.removals if path not in left])
        for folder in move.emptied_folders:
            with suppress(OSError), self._parent(folder) as (parent, name):
                os.rmdir(name, dir_fd=parent)
        left |= self._each(self._write, [path for path in move.writes if path not in left])
        for folder in move.empty_folders:
            if within(folder, move.current):
                with suppress(OSError), self._parent(f"{folder}/", create=True):
                    pass
        for folder in {"", *folders_of(move.paths)}:
            with suppress(OSError), self._parent(f"{folder}/" if folder else "") as (descriptor, _):
                sync(descriptor)
        return tuple(sorted(left))

    def _each(self, step: Callable[[str], bool], paths: list[str]) -> set[str]:
        """The paths that `step` left alone."""
        left = set()
        for path in paths:
            try:
                if not step(path):
                    left.add(path)
            except BrokenPipeError:
                raise
            except OSError as error:
                if error.errno not in _IN_THE_WAY:
                    raise unwritable(self.move.workspace / path, error) from error
                left.add(path)
            self.tally.add()
        return left

    def _is_in_changed_database(self, path: str) -> bool:
        """A database's files move together or not at all."""
        move, files = self.move, database_files(path)
        known = {file for file in files if file in move.current or file in move.target}
        present = {file for file in files if os.path.isfile(move.workspace / file)}
        if files[0] not in known or len(known | present) < 2:
            return False
        for file in known | present:
            found = None
            with suppress(OSError), self._parent(file) as (parent, name):
                found = _on_disk(parent, name, os.lstat(name, dir_fd=parent))
            if file in present and found is None:
                return True
            if not same(found, move.current.get(file)) and not same(found, move.target.get(file)):
                return True
        return False

    def _remove(self, path: str) -> bool:
        try:
            with self._parent(path) as (parent, name):
                _discard_draft(parent, name)
                status = os.lstat(name, dir_fd=parent)
                if stat.S_ISDIR(status.st_mode):
                    return path in self.move.wanted_folders
                # The target did not look here. For an ignored file that is no difference, so it is not named.
                if self.move.surroundings.hides(path):
                    return self.move.current[path].ignored
                if not same(_on_disk(parent, name, status), self.move.current[path]):
                    return False
                os.unlink(name, dir_fd=parent)
        except OSError as error:
            if error.errno not in _NO_SUCH_FOLDER:
                raise
        return True

    def _write(self, path: str) -> bool:
        old, new = self.move.current.get(path), self.move.target[path]
        with self._parent(path, create=old is None) as (parent, name):
            _discard_draft(parent, name)
            status = _status(parent, name)
            if status is None:
                if old:
                    return False
            elif stat.S_ISDIR(status.st_mode) and old is None:
                _remove_empty_folders(parent, name)
                status = None
            elif (found := _on_disk(parent, name, status)) is None or not same(found, old):
                return same(found, new)
            return self._replace(parent, path, status)

    def _replace(self, parent: int, path: str, seen: os.stat_result | None) -> bool:
        name, entry = path.rpartition("/")[2], self.move.target[path]
        draft, content = _draft_name(name), self.fetch(entry.blob)
        try:
            if entry.mode == LINK:
                os.symlink(content, draft, dir_fd=parent)
            else:
                descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
                try:
                    self.move.fill(descriptor, path, content)
                    sync(descriptor)
                finally:
                    os.close(descriptor)
            # Writing the draft took time, in which an editor may have saved the file.
            now = _status(parent, name)
            if (now and fingerprint(now)) != (seen and fingerprint(seen)):
                return False
            os.replace(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
            return True
        finally:
            _discard_draft(parent, name)

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        """The open folder that holds `path`, and the name within it."""
        *steps, name = path.split("/")
        descriptor = os.open(self.move.workspace, OPEN_FOLDER)
        try:
            for depth, step in enumerate(steps, 1):
                made = create and _status(descriptor, step) is None
                mode = self.move.folder_mode("/".join(steps[:depth]))
                if made:
                    os.mkdir(step, mode, dir_fd=descriptor)
                outer, descriptor = descriptor, os.open(step, OPEN_FOLDER, dir_fd=descriptor)
                os.close(outer)
                if made:
                    os.fchmod(descriptor, mode)
            yield descriptor, name
        finally:
            os.close(descriptor)


def _status(parent: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=parent)
    except FileNotFoundError:
        return None


def _on_disk(parent: int, name: str, status: os.stat_result) -> Entry | None:
    """None for something that no snapshot can hold."""
    try:
        return read_entry(name, status, parent)[0]
    except OSError:
        return None


def _remove_empty_folders(parent: int, name: str) -> None:
    """Raises `OSError`, having removed nothing, if there is anything but folders below."""
    tree = list(os.fwalk(name, topdown=False, dir_fd=parent))
    folders = [folder for folder, *_ in tree]
    if any(files for _, _, files, _ in tree) or sum(len(inner) for _, inner, *_ in tree) != len(folders) - 1:
        raise OSError(errno.ENOTEMPTY, "the folder is not empty", name)
    for folder in folders:
        os.rmdir(folder, dir_fd=parent)


def discard_drafts(workspace: Path, paths: Iterable[str]) -> None:
    """Remove what a restore of these paths left, if it was killed and will not be run again."""
    for path in paths:
        file = workspace / path
        with suppress(FileNotFoundError, NotADirectoryError):
            file.with_name(_draft_name(file.name)).unlink()


def _draft_name(name: str) -> str:
    """The same every time, so that the next restore finds it, and short however long the name is."""
    return f".{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}{DRAFT_SUFFIX}"


def _discard_draft(parent: int, name: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_draft_name(name), dir_fd=parent)
