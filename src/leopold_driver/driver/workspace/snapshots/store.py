"""The private repository.

A snapshot is a tree that holds `version`, the workspace under `files/`, and an empty `modes/<octal>/<path>`
for each file whose permissions git cannot express. The repository has no index and no refs, so there is no
lock file for a kill to leave behind, and nothing ever collects its objects.
"""

import json
import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from leopold_driver.driver.workspace.snapshots.entries import (
    LINK,
    Entries,
    Entry,
    SnapshotError,
    blob_id,
    differing,
)
from leopold_driver.files import replace_file, sync_folder
from leopold_driver.git import git, git_pipes, split_paths

VERSION = 1
FILES = "files/"
MODES = "modes/"

_GIT_MODES = {0o644: "100644", 0o755: "100755", LINK: "120000"}
_CONFIG = """\
[core]
repositoryformatversion = 0
bare = true
attributesFile = /dev/null
compression = 1
fsync = objects,pack-metadata
protectHFS = false
protectNTFS = false
quotePath = false
[gc]
auto = 0
pruneExpire = never
[fastimport]
unpackLimit = 32
"""
# These count only in a folder that has no repository of its own.
_DEFAULT_IGNORES = """\
.DS_Store
.cache/
.gradle/
.hg/
.hypothesis/
.mypy_cache/
.next/
.nox/
.pytest_cache/
.ruff_cache/
.svn/
.terraform/
.tox/
.venv/
venv/
node_modules/
__pycache__/
*.pyc
"""


@dataclass(frozen=True)
class Surroundings:
    """What lay around a snapshot's files. It is kept beside the tree, so that equal files give equal ids."""

    left_out: frozenset[str] = frozenset()
    empty_folders: frozenset[str] = frozenset()
    folder_modes: Mapping[str, int] = field(default_factory=dict)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._recent: dict[str, Entries] = {}

    def create(self) -> None:
        """Make the repository, or finish making it. HEAD comes last, as the sign that it is whole."""
        if (self.folder / "HEAD").exists():
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        for name in ("objects/pack", "refs", "info", "surroundings"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        replace_file(self.folder / "config", _CONFIG.encode())
        replace_file(self.folder / "info/exclude", _DEFAULT_IGNORES.encode())
        replace_file(self.folder / "HEAD", b"ref: refs/heads/unused\n")
        sync_folder(self.folder.parent)

    def git(self, *args: str | Path, stdin: bytes = b"") -> bytes:
        return git("--git-dir=.", *args, cwd=self.folder, stdin=stdin, isolated=True)

    def pipes(self, *args: str) -> AbstractContextManager[tuple[IO[bytes], IO[bytes]]]:
        return git_pipes("--git-dir=.", "--literal-pathspecs", *args, cwd=self.folder, isolated=True)

    def require(self, *trees: str) -> None:
        """Refuse an id that is unknown or of another format, lest it pass for an empty snapshot."""
        for tree in trees:
            if tree in self._recent:
                continue
            known = re.fullmatch("[0-9a-f]{40}", tree) and (self.folder / "HEAD").exists()
            reply = self.git("cat-file", "--batch", stdin=f"{tree}:version\n".encode()) if known else b""
            if b" blob " not in reply:
                raise SnapshotError(f"there is no snapshot {tree} in {self.folder}")
            if reply.split()[-1] != b"%d" % VERSION:
                raise SnapshotError(f"snapshot {tree} was taken by a newer leopold; upgrade to use it")

    def read(self, tree: str, path: str) -> bytes | None:
        listing = self.git("--literal-pathspecs", "ls-tree", "-z", tree, "--", path)
        for record in split_paths(listing):
            details, _, name = record.partition("\t")
            _, kind, blob = details.split()
            if name == path and kind == "blob":
                return self.git("cat-file", "blob", blob)
        return None

    @contextmanager
    def blobs(self) -> Iterator[Callable[[str], bytes]]:
        """A function from a blob's id to its bytes, served by one process."""
        with self.pipes("cat-file", "--batch") as (requests, replies):

            def fetch(blob: str) -> bytes:
                requests.write(f"{blob}\n".encode())
                requests.flush()
                size = replies.readline().rpartition(b" ")[2].strip()
                content = replies.read(int(size) + 1)[:-1] if size.isdigit() else None
                if content is None or blob_id(content) != blob:
                    raise SnapshotError(f"the snapshots in {self.folder} are damaged: {blob} is unreadable")
                return content

            yield fetch

    def entries(self, tree: str) -> Entries:
        if (recent := self._recent.get(tree)) is not None:
            return self._remember(tree, recent)
        self.require(tree)
        plain_modes = {git_mode: mode for mode, git_mode in _GIT_MODES.items()}
        entries: dict[str, Entry] = {}
        # Git lists files/ before modes/.
        for record in split_paths(self.git("ls-tree", "-r", "-z", tree)):
            details, _, name = record.partition("\t")
            if name.startswith(FILES):
                entries[name.removeprefix(FILES)] = Entry(plain_modes[details[:6]], details[-40:])
            elif name.startswith(MODES):
                _, mode, path = name.split("/", 2)
                entries[path] = Entry(int(mode, 8), entries[path].blob)
        return self._remember(tree, entries)

    @contextmanager
    def writer(self) -> Iterator["Writer"]:
        """What is written is durable, and visible to others, once the block has ended."""
        with ExitStack() as stack:
            writer = Writer(self, stack)
            yield writer
        for tree, entries in writer.trees.items():
            self._remember(tree, entries)

    def surroundings(self, tree: str) -> Surroundings:
        try:
            saved = json.loads(self._surroundings_file(tree).read_bytes())
            return Surroundings(
                frozenset(saved["left_out"]), frozenset(saved["empty_folders"]), saved["folder_modes"]
            )
        except (OSError, ValueError, KeyError) as error:
            raise SnapshotError(f"the record of snapshot {tree} in {self.folder} is unreadable") from error

    def keep_surroundings(self, tree: str, surroundings: Surroundings, *, replace: bool) -> None:
        file = self._surroundings_file(tree)
        content = json.dumps(
            {
                "version": VERSION,
                "left_out": sorted(surroundings.left_out),
                "empty_folders": sorted(surroundings.empty_folders),
                "folder_modes": surroundings.folder_modes,
            },
            sort_keys=True,
        ).encode()
        if not file.exists() or (replace and file.read_bytes() != content):
            replace_file(file, content)

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(dir=self.folder, prefix="scratch-")

    def _surroundings_file(self, tree: str) -> Path:
        return self.folder / "surroundings" / f"{tree}.json"

    def _remember(self, tree: str, entries: Entries) -> Entries:
        """Keep the last three, which is as many as a merge needs."""
        others = [item for item in self._recent.items() if item[0] != tree]
        self._recent = dict([*others[-2:], (tree, entries)])
        return entries


class Writer:
    """Feeds `git fast-import`, which takes bytes as they are. It starts only if there is something to add."""

    def __init__(self, store: Store, stack: ExitStack) -> None:
        self.trees: dict[str, Entries] = {}
        self._store = store
        self._stack = stack
        self._pipes: tuple[IO[bytes], IO[bytes]] | None = None

    def add_blob(self, content: bytes) -> None:
        self._send(b"blob\ndata %d\n" % len(content), content, b"\n")

    def add_tree(self, entries: Entries, base: str | None) -> str:
        """The snapshot that holds `entries`. Only its differences from `base` are written."""
        old = self._store.entries(base) if base else {}
        paths = differing(old, entries)
        if base and not paths:
            return base
        self.add_blob(b"")
        self._send(b"commit refs/unused\ncommitter leopold <> 0 +0000\ndata 0\n")
        if base:
            self._send(f'M 040000 {base} ""\n'.encode())
        else:
            self._send(b"M 100644 inline version\ndata 1\n%d\n" % VERSION)
        # Removals go first, since a file may take a folder's place.
        for path in paths:
            for name, _ in _records(path, old.get(path)):
                self._send(b"D %s\n" % _quoted(name))
        for path in paths:
            for name, value in _records(path, entries.get(path)):
                self._send(b"M %s %s\n" % (value.encode(), _quoted(name)))
        # The reset drops the branch, so that no ref is written.
        requests, replies = self._send(b'ls ""\n\nreset refs/unused\n\n')
        requests.flush()
        if not (reply := replies.readline()):
            raise BrokenPipeError
        tree = reply.split()[2].decode()
        self.trees[tree] = entries
        return tree

    def _send(self, *parts: bytes) -> tuple[IO[bytes], IO[bytes]]:
        if self._pipes is None:
            self._pipes = self._stack.enter_context(self._store.pipes("fast-import", "--quiet", "--depth=0"))
        self._pipes[0].writelines(parts)
        return self._pipes


def _records(path: str, entry: Entry | None) -> Iterator[tuple[str, str]]:
    """The names in a tree that stand for this entry, each with its git mode and blob."""
    if entry is None:
        return
    nearest = 0o755 if entry.mode & stat.S_IXUSR else 0o644
    yield FILES + path, f"{_GIT_MODES.get(entry.mode, _GIT_MODES[nearest])} {entry.blob}"
    if entry.mode not in _GIT_MODES:
        yield f"{MODES}{entry.mode:o}/{path}", f"100644 {blob_id(b'')}"


def _quoted(name: str) -> bytes:
    return b'"%s"' % os.fsencode(name).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
