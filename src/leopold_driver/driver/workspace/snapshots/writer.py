"""Adding to the store. Any number of writers may do so at once."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from leopold_driver.driver.workspace.snapshots.entries import EMPTY, Entry, Tree, blob_id
from leopold_driver.driver.workspace.snapshots.store import FILES, GIT_MODES, IGNORED, MODES, Store


class Writer:
    """Feeds `git fast-import`, which takes bytes as they are. It starts only if there is something to add."""

    def __init__(self, store: Store, stack: ExitStack) -> None:
        self.trees: dict[str, Tree] = {}
        self._store = store
        self._stack = stack
        self._pipes: tuple[IO[bytes], IO[bytes]] | None = None

    def add_blob(self, content: bytes) -> None:
        self._send(b"blob\ndata %d\n" % len(content), content, b"\n")

    def add_tree(self, entries: Tree, base: str | None) -> str:
        """The snapshot that holds `entries`. Only its differences from `base` are written."""
        old = self._store.entries(base) if base else EMPTY
        differences = list(old.differences(entries))
        if base and not differences:
            return base
        self.add_blob(b"")
        # Of two writers that finish identical packs at once, git fails one. The message tells them apart.
        self._send(b"commit refs/unused\ncommitter leopold <> 0 +0000\ndata 16\n", _nonce(), b"\n")
        if base:
            self._send(f'M 040000 {base} ""\n'.encode())
        # The lowest version that can hold these entries, so that equal files have always had equal ids.
        version = 2 if entries.ignored_names else 1
        self._send(b"M 100644 inline version\ndata 1\n%d\n" % version)
        # Removals go first, since a file may take a folder's place.
        for path, entry, _ in differences:
            for name, _value in _records(path, entry):
                self._send(b"D %s\n" % _quoted(name))
        for path, _, entry in differences:
            for name, value in _records(path, entry):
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


@contextmanager
def writing(store: Store) -> Iterator[Writer]:
    """What is written is durable, and visible to others, once the block has ended."""
    with ExitStack() as stack:
        writer = Writer(store, stack)
        yield writer
    for tree, entries in writer.trees.items():
        store.remember(tree, entries)


def _nonce() -> bytes:
    return secrets.token_hex(8).encode()


def _records(path: str, entry: Entry | None) -> Iterator[tuple[str, str]]:
    """The names in a tree that stand for this entry, each with its git mode and blob."""
    if entry is None:
        return
    part = IGNORED if entry.ignored else FILES
    nearest = 0o755 if entry.mode & stat.S_IXUSR else 0o644
    yield part + path, f"{GIT_MODES.get(entry.mode, GIT_MODES[nearest])} {entry.blob}"
    if entry.mode not in GIT_MODES:
        yield f"{MODES}{entry.mode:o}/{path}", f"100644 {blob_id(b'')}"


def _quoted(name: str) -> bytes:
    return b'"%s"' % os.fsencode(name).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
