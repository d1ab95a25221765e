"""Duplicating a file or folder as cheaply as the file system allows, and putting one in place whole."""

import ctypes
import errno
import fcntl
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leopold_driver.driver.workspace.copy.repoint import repointed_link
from leopold_driver.driver.workspace.snapshots.entries import DRAFT_SUFFIX
from leopold_driver.files import remove_tree

_LIBC = ctypes.CDLL(None)
_FICLONE = 0x40049409
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


class Duplicator:
    """Makes what is under the root `old` again under `new`. It stops asking for clones once refused."""

    def __init__(self, old: Path, new: Path) -> None:
        self.old = old
        self.new = new
        self._clones = True

    def tree(self, source: str, target: str, write: Callable[[str, str], None]) -> None:
        """`write` makes each regular file. What has gone meanwhile, or cannot be read, is left out."""
        mode = os.lstat(source).st_mode
        if stat.S_ISLNK(mode):
            os.symlink(repointed_link(Path(source), self.old, self.new), target)
        elif stat.S_ISREG(mode):
            write(source, target)
        elif stat.S_ISDIR(mode):
            names = os.listdir(source)
            os.mkdir(target, stat.S_IMODE(mode) | stat.S_IRWXU)
            for name in names:
                with suppress(FileNotFoundError, PermissionError):
                    self.tree(f"{source}/{name}", f"{target}/{name}", write)

    def copy(self, source: str, target: str) -> None:
        if not self._clone(source, target):
            shutil.copy2(source, target)

    def link(self, source: str, target: str) -> None:
        """Quicker than `copy`, but a write in place may reach both files."""
        if self._clone(source, target):
            return
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)

    def _clone(self, source: str, target: str) -> bool:
        self._clones = self._clones and _clone(source, target)
        return self._clones


def files_in(top: str) -> Iterator[os.stat_result]:
    for folder, _, names in os.walk(top):
        for name in names:
            with suppress(FileNotFoundError, PermissionError):
                yield os.lstat(f"{folder}/{name}")


def write_like(source: str, target: str, content: bytes) -> None:
    Path(target).write_bytes(content)
    shutil.copymode(source, target)


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A place beside `target` to build it in, which neither git nor a snapshot sees if a kill leaves it."""
    folder = _drafts_folder(target)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
        yield Path(tempfile.mkdtemp(dir=folder)) / "draft"
    finally:
        remove_drafts(target)


def remove_drafts(target: Path) -> None:
    """The .gitignore goes last, since removing the rest may be slow or may fail."""
    folder = _drafts_folder(target)
    with suppress(OSError):
        for name in set(os.listdir(folder)) - {".gitignore"}:
            remove_tree(folder / name)
        if set(os.listdir(folder)) <= {".gitignore"}:
            remove_tree(folder)


def _drafts_folder(target: Path) -> Path:
    return target.with_name(f".{target.name[:200]}{DRAFT_SUFFIX}")


def put_in_place(draft: Path, target: Path) -> None:
    """What was at `target` ends up in the draft's folder."""
    if not os.path.lexists(target):
        draft.rename(target)
        return
    if _exchange(os.fsencode(draft), os.fsencode(target)):
        return
    previous = target.rename(draft.with_name("previous"))
    try:
        draft.rename(target)
    except OSError:
        previous.rename(target)
        raise


def move(source: Path, target: Path) -> None:
    """All or nothing, across devices too. Raises FileExistsError if something is at `target`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        _rename_if_free(source, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with draft_of(target) as draft:
            if source.is_dir():
                shutil.copytree(source, draft, symlinks=True)
            else:
                shutil.copy2(source, draft)
            _rename_if_free(draft, target)
        remove_tree(source)


def _rename_if_free(source: Path, target: Path) -> None:
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    source.rename(target)


def _clone(source: str, target: str) -> bool:
    if sys.platform == "darwin":
        return bool(_LIBC.clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    with open(source, "rb") as original, open(target, "xb") as clone:
        try:
            fcntl.ioctl(clone, _FICLONE, original.fileno())
        except OSError:
            os.unlink(target)
            return False
    shutil.copystat(source, target)
    return True


def _exchange(first: bytes, second: bytes) -> bool:
    if sys.platform == "darwin":
        return bool(_LIBC.renamex_np(first, second, _RENAME_EXCHANGE) == 0)
    if not hasattr(_LIBC, "renameat2"):
        return False
    return bool(_LIBC.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _RENAME_EXCHANGE) == 0)
