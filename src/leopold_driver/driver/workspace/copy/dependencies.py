"""A folder of installed dependencies, made again under another root so that it loads that root's code."""

import os
import re
from pathlib import Path

from leopold_driver.driver.workspace.copy.repoint import repointed
from leopold_driver.driver.workspace.copy.trees import Duplicator, write_like

# What installers and generators write themselves, as against what they unpack. Only these files name
# the project, and tools rewrite them in place, so they are never hard links.
_GENERATED = re.compile(
    r"""
      ^[^/]*$
    | ^(?:bin|composer|\.pnpm|[^/]*\.xcodeproj)/[^/]*$
    | ^(?:envs/[^/]*|[\d.]+)/(?:bin|conda-meta)/[^/]*$
    | ^Target\ Support\ Files/
    | (?:^|node_modules/)\.(?!(?:pnpm|bun|deno|store)/)
    | -packages/[^/]*$
    | (?:/direct_url\.json|\.pth|\.egg-link|editable[^/]*\.py)$
    """,
    re.VERBOSE,
)
# Python would take the compiled form of an editable finder, and with it the old path.
_COMPILED_FINDER = re.compile(r"/__pycache__/_[^/]*editable[^/]*$")
_MOST_REPOINTED_BYTES = 2 << 20


def is_generated(path: str) -> bool:
    return _GENERATED.search(path) is not None


def duplicate_dependencies(folder: Path, target: Path, old: Path, new: Path) -> None:
    """Make `folder` again at `target`, with whatever names the root `old` naming `new`."""
    top = str(folder.resolve())
    duplicator = Duplicator(old, new)

    def write(source: str, made: str) -> None:
        inner = source[len(top) + 1 :]
        if _COMPILED_FINDER.search(inner):
            return
        if is_generated(inner):
            _write_generated(duplicator, source, made)
        else:
            duplicator.link(source, made)

    duplicator.tree(top, str(target), write)


def _write_generated(duplicator: Duplicator, source: str, target: str) -> None:
    if os.path.getsize(source) <= _MOST_REPOINTED_BYTES:
        content = Path(source).read_bytes()
        changed = repointed(os.path.basename(source), content, duplicator.old, duplicator.new)
        if changed != content:
            write_like(source, target, changed)
            return
    duplicator.copy(source, target)
