"""From a change between two snapshots to a git tree, in the owner's object store."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.workspace.repository import OWN_INDEX, join_paths
from leopold_driver.driver.workspace.snapshots import Entry, Store
from leopold_driver.driver.workspace.snapshots.entries import LINK, differing
from leopold_driver.files import naming
from leopold_driver.git import git

_SETTINGS = (*OWN_INDEX, "-c", "index.sparse=false", "-c", "core.safecrlf=false", "-c", "core.fileMode=true")


@dataclass(frozen=True)
class Draft:
    """All that a commit will hold."""

    parent: str
    tree: str
    message: str


@dataclass(frozen=True)
class ScratchTree:
    """A work tree and an index of our own, for the owner's repository with its filters and settings."""

    git_dir: Path
    folder: Path

    def git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        places = {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.folder),
            "GIT_INDEX_FILE": str(self.folder.with_name("index")),
        }
        return git(*_SETTINGS, *arguments, cwd=self.folder, env=places, stdin=stdin)


@contextmanager
def scratch_tree(root: Path, commit: str, store: Store) -> Iterator[ScratchTree]:
    """Its index holds `commit`, and its folder is empty."""
    git_dir = os.fsdecode(git("rev-parse", "--absolute-git-dir", cwd=root)).removesuffix("\n")
    with tempfile.TemporaryDirectory(dir=store.folder, prefix="scratch-") as name:
        scratch = ScratchTree(Path(git_dir), Path(name, "files"))
        scratch.folder.mkdir()
        scratch.git("read-tree", commit or "--empty")
        yield scratch


def tree_with(root: Path, prefix: str, parent: str, store: Store, work: Work) -> str:
    """`parent`'s tree with the work's files, as `git add` takes them. `prefix` leads to the workspace."""
    old, new = store.entries(work.base), store.entries(work.tree)
    changed = [path for path in differing(old, new) if not (new.get(path) or old[path]).ignored]
    written = {prefix + path: new[path] for path in changed if path in new}
    removed = [prefix + path for path in changed if path not in new]
    with scratch_tree(root, parent, store) as scratch:
        _write_files(scratch.folder, written, store)
        if removed:
            scratch.git("update-index", "--force-remove", "-z", "--stdin", stdin=join_paths(removed))
        if written:
            scratch.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=join_paths(written))
        return scratch.git("write-tree").decode().strip()


def _write_files(folder: Path, entries: Mapping[str, Entry], store: Store) -> None:
    with store.contents([entry.blob for entry in entries.values()]) as contents:
        for (path, entry), content in zip(entries.items(), contents, strict=True):
            file = folder / path
            with naming(file):
                file.parent.mkdir(parents=True, exist_ok=True)
                if entry.mode == LINK:
                    file.symlink_to(os.fsdecode(content))
                else:
                    file.write_bytes(content)
                    file.chmod(entry.mode | 0o400)
