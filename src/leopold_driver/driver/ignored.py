"""What git ignores is in no snapshot, so it goes into a job's copy and back again file by file."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from leopold_driver.driver.workspace.snapshots import MAX_FILE_BYTES

# Shared, these would let one job's check run what another job's code produced.
_CACHES = frozenset({"__pycache__", ".hypothesis", ".turbo", ".tox", ".nox", ".nyc_output", "htmlcov"})
_OUTPUTS = frozenset(
    {"build", "_build", ".build", "dist", "out", "target", "bin", "obj", "lib", "coverage", ".next", ".nuxt"}
    | {".output", ".svelte-kit", "zig-out", "generated", "site", "_site"}
)
_OBJECTS = (".o", ".obj", ".a", ".so", ".dylib", ".class")
_MOST_COPIED_BYTES = 200 << 20
# A file with this time is older than any source, so a build makes it again; in a copy, it is also unchanged.
_LONG_AGO = 946_684_800


class Loan:
    """One item's use of the ignored files. `began` is 0 for a loan that a crash has left no record of."""

    def __init__(self, began: float) -> None:
        self.began = began
        self._copied: set[Path] = set()

    def lend(self, source: Path, target: Path) -> bool:
        """Copy an ignored file or folder in, or say that it is to be shared instead."""
        if _is_cache(source.name) or not os.path.lexists(source):
            return False
        target.parent.mkdir(parents=True, exist_ok=True)
        is_folder = source.is_dir() and not source.is_symlink()
        if not (_is_output(source) if is_folder else _is_small_file(source)):
            return True
        files = list(_files(source))
        if sum(file.lstat().st_size for file in files) <= _MOST_COPIED_BYTES:
            for file in files:
                copied = target / file.relative_to(source)
                _copy(file, copied, backdate=True)
                self._copied.add(copied)
        return False

    def hand_back(self, source: Path, target: Path) -> None:
        """Bring over what the job made or changed, but not over anything that has changed since `began`."""
        if _is_cache(source.name):
            return
        # Built from the copy's sources, it must not pass for a build of the workspace's.
        built = _is_output(source) or source.name.endswith(_OBJECTS)
        for file in _files(source):
            there = target / file.relative_to(source)
            is_free = not os.path.lexists(there) or (
                there.lstat().st_ctime < self.began and not there.is_dir()
            )
            if is_free and not (file in self._copied and file.lstat().st_mtime == _LONG_AGO):
                _copy(file, there, backdate=built)


def _copy(source: Path, target: Path, *, backdate: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:200]}.leopold-draft")
    draft.unlink(missing_ok=True)
    shutil.copy2(source, draft, follow_symlinks=False)
    if backdate:
        os.utime(draft, (_LONG_AGO, _LONG_AGO), follow_symlinks=False)
    draft.replace(target)


def _files(top: Path) -> Iterator[Path]:
    if top.is_symlink() or (top.is_file() and os.access(top, os.R_OK)):
        yield top
    elif top.is_dir() and os.access(top, os.R_OK):
        for entry in top.iterdir():
            yield from _files(entry)


def _is_small_file(path: Path) -> bool:
    return path.is_symlink() or (path.is_file() and path.stat().st_size <= MAX_FILE_BYTES)


def _is_cache(name: str) -> bool:
    return name in _CACHES or name.endswith(".pyc") or (name.startswith(".") and name.endswith("cache"))


def _is_output(path: Path) -> bool:
    """A folder with a .gitignore of `*`, as uv and Meson make them, is not left out whole, but by entry."""
    folder, rules = path.parent, path.parent / ".gitignore"
    if folder.name in _OUTPUTS and rules.is_file() and b"*" in rules.read_bytes().splitlines():
        return True
    return path.name in _OUTPUTS and not (folder / "pyvenv.cfg").exists()
