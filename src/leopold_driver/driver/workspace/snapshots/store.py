"""The private repository.

A snapshot is a tree that holds `version`, the workspace under `files/` and `ignored/`, and an empty
`modes/<octal>/<path>` for each file whose permissions git cannot express. The repository has no index and no
refs, so there is no lock file for a kill to leave behind, and nothing ever collects its objects.
"""

import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import IO

from leopold_driver.artifacts import DEFAULT_IGNORES
from leopold_driver.driver.workspace.snapshots.entries import (
    EMPTY,
    LINK,
    Entry,
    SnapshotError,
    Tree,
    blob_id,
    unwritable,
)
from leopold_driver.driver.workspace.snapshots.surroundings import Surroundings
from leopold_driver.files import replace_file, sync_folder
from leopold_driver.git import git, git_pipes, split_paths

FILES = "files/"
IGNORED = "ignored/"
MODES = "modes/"
DIFF = ("diff-tree", "-r", "--no-renames")
GIT_MODES = {0o644: "100644", 0o755: "100755", LINK: "120000"}
# To compare lines git needs many times a file's size in memory, so a larger file counts as binary.
MAX_TEXT_BYTES = 8_000_000

_VERSIONS = (b"1", b"2")
_TREES_REMEMBERED = 32
_COMPARISONS_REMEMBERED = 8
_BLOBS_REMEMBERED = 64
_SMALL_BLOB_BYTES = 65_536
# So many requests fit in the smallest pipe, so writing them never waits for git.
_BLOBS_PER_REQUEST = 100
_OPTIONS = (
    *("--git-dir=.", "-c", f"core.bigFileThreshold={MAX_TEXT_BYTES}"),
    *("-c", "core.packedGitWindowSize=16m", "-c", "core.packedGitLimit=64m"),
)
# Without this, glibc can grow and shrink git's heap for every blob, which doubles the first snapshot's time.
_ROOMY_HEAP = {"MALLOC_TOP_PAD_": "4000000"}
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


class Store:
    """Any thread may use it. Those who share an instance share what it has read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._recent: dict[str, Tree] = {}
        self._small_blobs: dict[str, bytes] = {}
        self._lock = threading.Lock()
        # An id always stands for the same content, so nothing that is remembered can go stale.
        self.comparison = lru_cache(_COMPARISONS_REMEMBERED)(self._comparison)

    def create(self) -> None:
        """Make the repository, or finish making it. HEAD comes last, as the sign that it is whole."""
        if (self.folder / "HEAD").exists():
            return
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        for name in ("objects/pack", "refs", "info", "surroundings"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        _save(self.folder / "config", _CONFIG.encode())
        _save(self.folder / "info/exclude", "\n".join([*DEFAULT_IGNORES, ""]).encode())
        _save(self.folder / "HEAD", b"ref: refs/heads/unused\n")
        sync_folder(self.folder.parent)

    def git(self, *args: str | Path, stdin: bytes = b"") -> bytes:
        return git(*_OPTIONS, *args, cwd=self.folder, stdin=stdin, isolated=True)

    def pipes(self, *args: str) -> AbstractContextManager[tuple[IO[bytes], IO[bytes]]]:
        return git_pipes(
            *_OPTIONS, "--literal-pathspecs", *args, cwd=self.folder, env=_ROOMY_HEAP, isolated=True
        )

    def require(self, *trees: str) -> None:
        """Refuse an id that is unknown or of another format, lest it pass for an empty snapshot."""
        for tree in trees:
            if tree in self._recent:
                continue
            known = re.fullmatch("[0-9a-f]{40}", tree) and (self.folder / "HEAD").exists()
            reply = self.git("cat-file", "--batch", stdin=f"{tree}:version\n".encode()) if known else b""
            if b" blob " not in reply:
                raise SnapshotError(f"there is no snapshot {tree} in {self.folder}")
            if reply.split()[-1] not in _VERSIONS:
                raise SnapshotError(f"snapshot {tree} was taken by a newer leopold; upgrade to use it")

    def read(self, tree: str, *names: str) -> bytes | None:
        """The blob at whichever of these names the tree has."""
        listing = self.git("--literal-pathspecs", "ls-tree", "-z", tree, "--", *names)
        for record in split_paths(listing):
            details, _, name = record.partition("\t")
            _, kind, blob = details.split()
            if name in names and kind == "blob":
                return self.git("cat-file", "blob", blob)
        return None

    @contextmanager
    def blobs(self) -> Iterator[Callable[[str], bytes]]:
        """A function from a blob's id to its bytes, served by one process at most."""
        with ExitStack() as stack:

            @cache
            def pipes() -> tuple[IO[bytes], IO[bytes]]:
                return stack.enter_context(self.pipes("cat-file", "--batch"))

            def fetch(blob: str) -> bytes:
                if (content := self._small_blobs.get(blob)) is not None:
                    return content
                return next(self._fetch(pipes(), [blob]))

            yield fetch

    @contextmanager
    def contents(self, blobs: Sequence[str]) -> Iterator[Iterator[bytes]]:
        """The bytes of each blob in turn, which is quicker than asking for them one by one."""
        known = self._small_blobs
        if all(blob in known for blob in blobs):
            yield (known[blob] for blob in blobs)
            return
        with self.pipes("cat-file", "--batch") as pipes:
            yield self._fetch(pipes, blobs)

    def entries(self, tree: str) -> Tree:
        if (recent := self._recent.get(tree)) is not None:
            return self.remember(tree, recent)
        self.require(tree)
        plain_modes = {git_mode: mode for mode, git_mode in GIT_MODES.items()}
        folders: dict[str, dict[str, Entry]] = {}
        # Git lists files/ and ignored/ before modes/.
        for record in split_paths(self.git("ls-tree", "-r", "-z", tree)):
            details, _, full_name = record.partition("\t")
            path = full_name.partition("/")[2]
            if full_name.startswith(MODES):
                mode, _, path = path.partition("/")
                folder, _, name = path.rpartition("/")
                folders[folder][name] = folders[folder][name]._replace(mode=int(mode, 8))
            elif path:
                folder, _, name = path.rpartition("/")
                entry = Entry(plain_modes[details[:6]], details[-40:], full_name.startswith(IGNORED))
                folders.setdefault(folder, {})[name] = entry
        with self._lock:
            known = next(reversed(self._recent.values()), EMPTY).folders
        shared = {folder: known[folder] for folder, names in folders.items() if known.get(folder) == names}
        return self.remember(tree, Tree({**folders, **shared}))

    def remember(self, tree: str, entries: Tree) -> Tree:
        with self._lock:
            others = [item for item in self._recent.items() if item[0] != tree]
            self._recent = dict([*others, (tree, entries)][-_TREES_REMEMBERED:])
        return entries

    def surroundings(self, tree: str) -> Surroundings:
        try:
            return Surroundings.decode(self._surroundings_file(tree).read_bytes())
        except (OSError, ValueError, KeyError) as error:
            raise SnapshotError(f"the record of snapshot {tree} in {self.folder} is unreadable") from error

    def keep_surroundings(self, tree: str, surroundings: Surroundings, *, replace: bool) -> None:
        file = self._surroundings_file(tree)
        if not file.exists() or (replace and file.read_bytes() != surroundings.encode()):
            _save(file, surroundings.encode())

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(dir=self.folder, prefix="scratch-")

    def _comparison(self, a: str, b: str) -> bytes:
        """Every differing name's status and blobs, then the counts of its lines."""
        return self.git(*DIFF, "-z", "--raw", "--numstat", a, b)

    def _remember_blob(self, blob: str, content: bytes) -> None:
        """When it is full it is replaced, not emptied, since another thread may be reading from it."""
        if len(self._small_blobs) >= _BLOBS_REMEMBERED:
            self._small_blobs = {}
        if len(content) <= _SMALL_BLOB_BYTES:
            self._small_blobs[blob] = content

    def _surroundings_file(self, tree: str) -> Path:
        return self.folder / "surroundings" / f"{tree}.json"

    def _fetch(self, pipes: tuple[IO[bytes], IO[bytes]], blobs: Sequence[str]) -> Iterator[bytes]:
        requests, replies = pipes
        for index, blob in enumerate(blobs):
            if index % _BLOBS_PER_REQUEST == 0:
                requests.write("\n".join([*blobs[index : index + _BLOBS_PER_REQUEST], ""]).encode())
                requests.flush()
            size = replies.readline().rpartition(b" ")[2].strip()
            content = replies.read(int(size)) if size.isdigit() else None
            if content is None or blob_id(content) != blob:
                raise SnapshotError(f"the snapshots in {self.folder} are damaged: {blob} is unreadable")
            replies.read(1)
            self._remember_blob(blob, content)
            yield content


def _save(file: Path, content: bytes) -> None:
    try:
        replace_file(file, content)
    except OSError as error:
        raise unwritable(file, error) from error
