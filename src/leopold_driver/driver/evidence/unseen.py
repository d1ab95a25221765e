"""Work that a diff does not show: what git ignores, and what is too large for a snapshot."""

import posixpath
import re
from collections.abc import Sequence

from leopold_driver.artifacts import is_built
from leopold_driver.driver.journal.values import Flag
from leopold_driver.driver.paths import is_source
from leopold_driver.driver.workspace.snapshots import FileChange, Snapshots
from leopold_driver.gate import protected

_GENERATED = re.compile(
    rb"@generated|auto-?generated|(file|code|was|is|automatically) generated"
    rb"|generated (by|from|with|file|code)|do not (edit|change|modify)|should not be edited",
    re.IGNORECASE,
)
_SOURCE_FOLDERS = ("src/", "lib/", "internal/", "pkg/", "cmd/")
_HEADER_BYTES = 1_000
_MOST_FLAGS = 40
_COMPILED_FROM = {
    "js": ("ts", "tsx", "jsx", "js", "coffee"),
    "ts": ("ts", "tsx", "js"),
    "c": ("pyx", "y", "l"),
}


def hidden_sources(
    snapshots: Snapshots, tree: str, changes: Sequence[FileChange], wanted: Sequence[str]
) -> list[str]:
    """New source files that a commit would leave out. The owner knows that `wanted` are ignored."""
    added = [change.path for change in changes if change.ignored and change.status == "added"]
    suspects = [
        path for path in added if is_source(path) and not _is_output(path) and not protected(wanted, path)
    ]
    if not suspects:
        return []
    names = {posixpath.basename(path) for path in snapshots.paths(tree)}
    return [path for path in suspects if not _is_generated(path, snapshots.read(tree, path) or b"", names)]


def _is_output(path: str) -> bool:
    """A rule such as `build/` also hides a package of that name among the sources."""
    among_sources = is_source(path) and path.startswith(_SOURCE_FOLDERS)
    return is_built(path) and not among_sources


def _is_generated(path: str, content: bytes, names: set[str]) -> bool:
    if "generated" in path.lower() or _GENERATED.search(content[:_HEADER_BYTES]):
        return True
    name = posixpath.basename(path)
    stem = name.partition(".")[0]
    ending = name.rpartition(".")[2].removeprefix("m").removeprefix("c") or "c"
    sources = {f"{stem}.{source}" for source in _COMPILED_FROM.get(ending, ())}
    return not names.isdisjoint(sources - {name})


def unseen_changes(changes: Sequence[FileChange], too_large: Sequence[str]) -> list[Flag]:
    """An ignored file's content may be a secret, so only its name is shown."""
    ignored = [change for change in changes if change.ignored and not _is_output(change.path)]
    flags = [Flag(path, "too large to show") for path in too_large]
    flags += [Flag(change.path, f"{change.status}, and git ignores it") for change in ignored]
    return flags[:_MOST_FLAGS]
