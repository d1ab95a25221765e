"""Storing many files at once in the owner's repository, each as `git add` would."""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from anyio.from_thread import check_cancelled

from leopold_driver.driver.control.commits.stoppable import stoppable_git
from leopold_driver.driver.workspace.repository import OWN_INDEX, Repository, index_info, join_paths
from leopold_driver.driver.workspace.snapshots.entries import LINK, Entries, Entry, folders_of
from leopold_driver.files import naming
from leopold_driver.git import split_paths

# How much content is held in memory at once.
BATCH_BYTES = 32_000_000

_ATTRIBUTES = ".gitattributes"
# Without this, glibc can grow and shrink git's heap for every blob.
_ROOMY_HEAP = {"MALLOC_TOP_PAD_": "4000000"}


class Cleaner:
    def __init__(self, repository: Repository, committed: Entries) -> None:
        self._repository = repository
        self._committed = committed
        self._keeps_modes = repository.setting("core.fileMode", default=True)
        autocrlf = repository.git("config", "--type=bool-or-str", "--default=false", "core.autocrlf")
        self._all_are_text = autocrlf.strip() != b"false"

    def clean(self, files: Entries, contents: Iterable[bytes]) -> dict[str, Entry]:
        """The entry for each of `files`, which are all of one moment. `contents` is in their order."""
        rewritten = self._having(files, "filter", "ident", "working-tree-encoding")
        text = files if self._all_are_text else self._having(files, "text", "eol", "crlf")
        blobs: dict[str, str] = {}
        plain: dict[str, bytes] = {}
        converted: dict[str, bytes] = {}
        size = 0
        for (path, raw), content in zip(files.items(), contents, strict=True):
            check_cancelled()
            # No rule for line ends changes a file that has no CRLF.
            if raw.mode != LINK and (path in rewritten or (path in text and b"\r\n" in content)):
                converted[path] = content
            else:
                plain[path] = content
            size += len(content)
            if size > BATCH_BYTES:
                blobs |= self._store(plain) | self._convert(converted)
                plain, converted, size = {}, {}, 0
        blobs |= self._store(plain) | self._convert(converted)
        return {path: Entry(self._mode(path, raw.mode), blobs[path]) for path, raw in files.items()}

    def _mode(self, path: str, mode: int) -> int:
        if mode == LINK:
            return LINK
        if not self._keeps_modes:
            mode = self._committed[path].mode if path in self._committed else 0o644
        return 0o755 if mode & stat.S_IXUSR else 0o644

    def _having(self, paths: Collection[str], *attributes: str) -> set[str]:
        """The paths for which any of these is set."""
        if not paths:
            return set()
        question = ("check-attr", "-z", "--stdin", *attributes)
        answer = stoppable_git(self._repository, *question, stdin=join_paths(paths), env={"GIT_FLUSH": "0"})
        records = split_paths(answer)
        values = zip(records[::3], records[2::3], strict=True)
        return {path for path, value in values if value not in ("unspecified", "unset")}

    def _store(self, files: dict[str, bytes]) -> dict[str, str]:
        if not files:
            return {}
        blobs = (b"blob\nmark :1\ndata %d\n%b\nget-mark :1\n" % (len(data), data) for data in files.values())
        command = ("fast-import", "--quiet", "--depth=0")
        names = stoppable_git(self._repository, *command, stdin=b"".join(blobs), env=_ROOMY_HEAP)
        return dict(zip(files, names.decode().split(), strict=True))

    def _convert(self, files: dict[str, bytes]) -> dict[str, str]:
        """Add them from a scratch work tree, to a scratch index."""
        if not files:
            return {}
        # Git keeps the CRLF of a file that the index has with CRLF, and looks there for missing attributes.
        known = {
            path: entry
            for path, entry in self._committed.items()
            if path in files or os.path.basename(path) == _ATTRIBUTES
        }
        with tempfile.TemporaryDirectory(prefix="leopold-") as scratch:
            tree = Path(scratch, "tree")
            _write(tree, files)
            _surround(tree, self._repository.root, {"", *folders_of(files)})
            env = {"GIT_INDEX_FILE": f"{scratch}/index", **_ROOMY_HEAP}
            there = ("-C", str(tree), f"--git-dir={self._repository.git_dir()}", "--work-tree=.", *OWN_INDEX)
            update = (*there, "-c", "core.ignoreStat=false", "update-index", "--add", "--replace", "-z")
            self._repository.git(*update, "--index-info", stdin=index_info({}, known), env=env)
            stoppable_git(self._repository, *update, "--stdin", stdin=join_paths(files), env=env)
            listing = split_paths(self._repository.git(*there, "ls-files", "--stage", "-z", env=env))
        records = (record.partition("\t") for record in listing)
        return {path: details.split()[1] for details, _, path in records if path in files}


def _write(tree: Path, files: dict[str, bytes]) -> None:
    for folder in {"", *folders_of(files)}:
        (tree / folder).mkdir(parents=True, exist_ok=True)
    with naming(tree):
        for path, content in files.items():
            check_cancelled()
            with open(f"{tree}/{path}", "wb") as file:
                file.write(content)


def _surround(tree: Path, root: Path, folders: Iterable[str]) -> None:
    """Link in the rest of these folders, since a filter may be a script in the checkout, or read one."""
    for folder in folders:
        check_cancelled()
        with suppress(FileNotFoundError, NotADirectoryError):
            for name in {*os.listdir(root / folder)} - {*os.listdir(tree / folder), ".git"}:
                original, here = root / folder / name, tree / folder / name
                # Git reads no attributes through a link.
                if name == _ATTRIBUTES and original.is_file() and not original.is_symlink():
                    shutil.copyfile(original, here)
                    continue
                # Where names ignore case, it may be one of the files that were written.
                with suppress(FileExistsError):
                    here.symlink_to(original)
