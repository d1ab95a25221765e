"""Writes that survive a crash, and the one true spelling of a path."""

import codecs
import fcntl
import os
import secrets
import shutil
import stat
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Give an `OSError` from inside this path. A failed write names no file, or only a temporary one."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


def replace_file(path: Path, content: bytes, *, mode: int | None = None) -> None:
    """Give `path` this content, all or nothing. A symlink is followed, and the file's mode is kept."""
    with naming(path):
        _replace(path.resolve(), content, mode)


def _replace(target: Path, content: bytes, mode: int | None) -> None:
    if mode is None and target.exists():
        mode = stat.S_IMODE(target.stat().st_mode)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.leopold-draft")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, mode)
            sync(descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(target.parent)


def text_of(path: Path, most: int = -1) -> str:
    """Empty unless it is a readable file. A password manager may serve one through a pipe, which hangs."""
    if not os.path.isfile(path):
        return ""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(most)
    except OSError:
        return ""


def encoding_of(path: Path) -> str:
    """What to encode a file's new text with, so that a byte order mark stays and none is added."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
            return "utf-8-sig"
    return "utf-8"


def remove_tree(path: Path) -> None:
    """Remove something of our own making, as far as it can be removed. A symlink is not followed."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def sync(descriptor: int) -> None:
    """Make what was written durable. On macOS, `fsync` leaves it in the drive's cache."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        # Some file systems refuse it.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make the folder's entries durable, which syncing a new file does not do."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def real_path(path: Path) -> Path:
    """Links resolved, and each name as it is stored: macOS opens `~/Code` as `~/code` too."""
    resolved = Path(os.path.realpath(path))
    if sys.platform != "darwin":
        return resolved
    real = Path(resolved.anchor)
    for name in resolved.parts[1:]:
        real /= _stored_name(real, name)
    return real


def _stored_name(folder: Path, name: str) -> str:
    with suppress(OSError):
        names = os.listdir(folder)
        if name not in names and os.path.lexists(folder / name):
            return next((stored for stored in names if _folded(stored) == _folded(name)), name)
    return name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
