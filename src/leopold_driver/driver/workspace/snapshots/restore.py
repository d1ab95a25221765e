"""Moving the workspace from one snapshot to another.

Each step looks at the disk first and keeps no record, so running it again finishes an interrupted restore.
Every path is reached through folders opened one by one, never through a symlink.
"""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.driver.workspace.snapshots.entries import (
    DRAFT_SUFFIX,
    LINK,
    Entries,
    Entry,
    differing,
    fingerprint,
    folders_of,
    read_entry,
    within,
)
from leopold_driver.driver.workspace.snapshots.store import Surroundings

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_NO_SUCH_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
# These concern one path, so the others can go on. A full disk, say, stops the restore.
_IN_THE_WAY = (*_NO_SUCH_FOLDER, errno.EACCES, errno.EPERM, errno.ENOTEMPTY, errno.EEXIST, errno.EBUSY)


@dataclass(frozen=True)
class Restore:
    workspace: Path
    current: Entries
    target: Entries
    surroundings: Surroundings
    fetch: Callable[[str], bytes]

    def run(self, excluded: Collection[str]) -> tuple[str, ...]:
        """Returns the paths that were left alone."""
        paths = [path for path in differing(self.current, self.target) if not within(path, excluded)]
        removals = [path for path in paths if path not in self.target]
        writes = [path for path in paths if path in self.target]
        wanted_folders = folders_of([*self.target, *(f"{path}/" for path in self.surroundings.empty_folders)])

        left = [path for path in removals if not self._remove(path, wanted_folders)]
        for folder in sorted(folders_of(removals) - wanted_folders, reverse=True):
            with suppress(OSError), self._parent(folder) as (parent, name):
                os.rmdir(name, dir_fd=parent)
        left += [path for path in writes if not self._write(path)]
        for folder in self.surroundings.empty_folders:
            if within(folder, self.current) and not within(folder, self.target):
                with suppress(OSError), self._parent(f"{folder}/", create=True):
                    pass
        for folder in {"", *folders_of(paths)}:
            with suppress(OSError), self._parent(f"{folder}/" if folder else "") as (descriptor, _):
                os.fsync(descriptor)
        return tuple(sorted(left))

    def _remove(self, path: str, wanted_folders: Collection[str]) -> bool:
        try:
            with self._parent(path) as (parent, name):
                _discard_draft(parent, name)
                status = os.lstat(name, dir_fd=parent)
                if stat.S_ISDIR(status.st_mode):
                    return path in wanted_folders
                # The target lacks an ignored file because it did not look, not because it was not there.
                if within(path, self.surroundings.left_out):
                    return False
                if _on_disk(parent, name, status) != self.current[path]:
                    return False
                os.unlink(name, dir_fd=parent)
        except OSError as error:
            if error.errno not in _IN_THE_WAY:
                raise
            return error.errno in _NO_SUCH_FOLDER
        return True

    def _write(self, path: str) -> bool:
        old, new = self.current.get(path), self.target[path]
        try:
            with self._parent(path, create=old is None) as (parent, name):
                _discard_draft(parent, name)
                status = _status(parent, name)
                if status is None:
                    if old:
                        return False
                elif stat.S_ISDIR(status.st_mode) and old is None:
                    _remove_empty_folders(parent, name)
                    status = None
                elif (found := _on_disk(parent, name, status)) is None or found != old:
                    return found == new
                return _replace(parent, name, status, new, self.fetch(new.blob))
        except OSError as error:
            if error.errno not in _IN_THE_WAY:
                raise
            return False

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        """The open folder that holds `path`, and the name within it."""
        *steps, name = path.split("/")
        descriptor = os.open(self.workspace, _FOLDER)
        try:
            for depth, step in enumerate(steps, 1):
                made = create and _status(descriptor, step) is None
                mode = self.surroundings.folder_modes.get("/".join(steps[:depth]), 0o755) | stat.S_IRWXU
                if made:
                    os.mkdir(step, mode, dir_fd=descriptor)
                outer, descriptor = descriptor, os.open(step, _FOLDER, dir_fd=descriptor)
                os.close(outer)
                if made:
                    os.fchmod(descriptor, mode)
            yield descriptor, name
        finally:
            os.close(descriptor)


def _replace(parent: int, name: str, seen: os.stat_result | None, entry: Entry, content: bytes) -> bool:
    draft = _draft_name(name)
    try:
        if entry.mode == LINK:
            os.symlink(content, draft, dir_fd=parent)
        else:
            with open(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb"
            ) as file:
                file.write(content)
                file.flush()
                os.fchmod(file.fileno(), entry.mode)
                os.fsync(file.fileno())
        # Writing the draft took time, in which an editor may have saved the file.
        now = _status(parent, name)
        if (now and fingerprint(now)) != (seen and fingerprint(seen)):
            return False
        os.replace(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
        return True
    finally:
        _discard_draft(parent, name)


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


def _draft_name(name: str) -> str:
    """The same every time, so that the next restore finds it, and short however long the name is."""
    return f".{hashlib.sha256(os.fsencode(name)).hexdigest()[:16]}{DRAFT_SUFFIX}"


def _discard_draft(parent: int, name: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_draft_name(name), dir_fd=parent)
