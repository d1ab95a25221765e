"""One pass of making a folder hold exactly the files it is given, writing only those that differ."""

import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from leopold_driver.files import remove_tree

_DRAFT = "draft"


class Mirror:
    """Files are replaced, never written into, and links are removed first: either may lead to the owner's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._present: set[str] = set()
        self._wanted: set[str] = set()
        if folder.is_symlink() or folder.is_file():
            folder.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        self._survey("")

    def keep(self, name: str) -> None:
        self._wanted.add(name)

    def write(self, name: str, content: bytes) -> None:
        self.keep(name)
        path = self._folder / name
        if name in self._present and path.read_bytes() == content:
            return
        self._clear(name)
        # Keys and tokens are among these files.
        path.touch(0o600)
        path.write_bytes(content)

    def copy(self, source: Path, name: str) -> None:
        """The file's time is kept too, since git tells from an index's own which entries to distrust."""
        status = source.stat()
        self.write(name, source.read_bytes())
        os.utime(self._folder / name, ns=(status.st_atime_ns, status.st_mtime_ns))

    def copy_all(self, source: Path, name: str, leaving_out: Collection[str] = ()) -> None:
        """Copy the file or folder of this name in `source`, if it is there, without git's lock files."""
        if name in leaving_out or name.endswith(".lock"):
            return
        with suppress(FileNotFoundError, NotADirectoryError):
            if not (source / name).is_dir():
                self.write(name, (source / name).read_bytes())
                return
            for inner in os.listdir(source / name):
                self.copy_all(source, f"{name}/{inner}", leaving_out)

    def link(self, source: str, name: str) -> None:
        """For a file that never changes under one name. It is copied only if it cannot be linked."""
        if name not in self._present:
            target = f"{self._folder}/{name}"
            os.makedirs(os.path.dirname(target), exist_ok=True)
            try:
                os.link(source, target)
            except OSError:
                # A crash must not leave half a file under its name.
                self._clear(_DRAFT)
                shutil.copyfile(source, self._folder / _DRAFT)
                os.replace(self._folder / _DRAFT, target)
            self._present.add(name)
        self.keep(name)

    def remove_the_rest(self) -> None:
        spellings = {name.lower(): name for name in self._wanted}
        for name in self._present - self._wanted:
            path = self._folder / name
            if not path.is_file():
                continue
            # Where case does not count, a branch that went from `Fix` to `fix` is still one file.
            if name.lower() in spellings and path.samefile(self._folder / spellings[name.lower()]):
                continue
            path.unlink()
            # Git takes a folder such as `rebase-merge` for a sign even when it is empty.
            self._remove_empty_folders_above(name)

    def _remove_empty_folders_above(self, name: str) -> None:
        with suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (self._folder / folder).rmdir()

    def _clear(self, name: str) -> None:
        """Make way for a file, as when the branch `a` has become `a/b`, or the reverse."""
        for above in map(str, Path(name).parents[:-1]):
            if above in self._present and (self._folder / above).is_file():
                (self._folder / above).unlink()
        remove_tree(self._folder / name)
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)

    def _survey(self, prefix: str) -> None:
        with os.scandir(self._folder / prefix) as entries:
            for entry in list(entries):
                if entry.is_dir(follow_symlinks=False):
                    self._survey(f"{prefix}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    self._present.add(prefix + entry.name)
                else:
                    os.unlink(entry)
