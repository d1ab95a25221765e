"""A copy of the index, since no snapshot holds what was staged and then edited again."""

import os
import shlex
import time
from contextlib import suppress
from pathlib import Path

from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import GitError, git


class IndexCopy:
    def __init__(self, repository: Repository, path: Path) -> None:
        self._root = repository.root
        self._index = repository.git_dir / "index"
        self._path = path

    def renew(self) -> None:
        self._path.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            status = self._index.stat()
            self._path.write_bytes(self._index.read_bytes())
            # Git tells which entries to distrust from the index's own time.
            os.utime(self._path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def set_aside(self) -> list[str]:
        """Keep the copy for good, and say how to put it back."""
        if not self._path.exists():
            return []
        kept = self._path.rename(f"{self._path}-{time.time_ns()}")
        command = shlex.join(["cp", "-p", str(kept), str(self._index)])
        # The next `git gc` may prune the content that the index no longer names.
        with suppress(GitError):
            if lost := self._objects(kept) - self._objects(self._index):
                pack = kept.with_suffix(".pack")
                pack.write_bytes(git("pack-objects", "--stdout", cwd=self._root, stdin=b"".join(lost)))
                unpack = shlex.join(["git", "-C", str(self._root), "unpack-objects", "-q"])
                command += f" && {unpack} < {shlex.quote(str(pack))}"
        return [f"`{command}` brings back what was staged."]

    def _objects(self, index: Path) -> set[bytes]:
        entries = git("ls-files", "-z", "--stage", cwd=self._root, env={"GIT_INDEX_FILE": str(index)})
        blobs = (entry for entry in entries.split(b"\0") if entry.startswith((b"100", b"120")))
        return {entry.split(b" ")[1] + b"\n" for entry in blobs}
