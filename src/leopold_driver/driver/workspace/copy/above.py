"""The folders above a copy, made to look like those above the checkout."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from leopold_driver.claude_home import claude_folder
from leopold_driver.gate.rules.paths import TEMP_FOLDERS

#: Claude Code looks for these in its current folder and in every folder above it.
INSTRUCTIONS = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
RULES = ".claude/rules"
SERVERS = ".mcp.json"
_CONTEXT = (*INSTRUCTIONS, SERVERS, ".claude/skills", ".claude/agents", ".claude/commands")

_MOST_NEIGHBOURS = 500
_NEVER_NEIGHBOURS = frozenset({".git", ".hg", ".jj", ".svn", ".claude", *_CONTEXT})
# Under such a manifest, an install or a build in the copy would go into the owner's folder beside it.
_FILLED_BY = {".venv": "pyproject.toml", "node_modules": "package.json", "target": "Cargo.toml"}


def make_room(checkout_root: Path, folder: Path) -> Path:
    """Make an empty folder for a copy's root inside `folder`, and return it.

    Each parent of the checkout that is not above `folder` too gets a stand-in, and the nearest always does.
    A stand-in holds symlinks and copies only, so removing `folder` removes nothing of the owner's.
    """
    checkout_root = checkout_root.resolve()
    real_folder = folder.resolve()
    unshared = [parent for parent in checkout_root.parents if not real_folder.is_relative_to(parent)]
    parents = unshared or [checkout_root.parent]
    # The topmost stand-in is not `folder` itself, so a file written there cannot go through a symlink.
    names = [path.name or "root" for path in (*reversed(parents), checkout_root)]
    root = folder.joinpath(*names)
    root.mkdir(parents=True)
    left = _MOST_NEIGHBOURS
    for parent, stand_in in zip(parents, root.parents, strict=False):
        if unshared:
            _bring_context(parent, stand_in)
        neighbours = _neighbours(parent, (checkout_root, real_folder))[:left]
        left -= len(neighbours)
        for name in neighbours:
            (stand_in / name).symlink_to(parent / name)
    return root


def context_paths(parent: Path, names: tuple[str, ...]) -> list[Path]:
    """Those of `names` that are in `parent`, less the user's own, which Claude Code reads in any folder."""
    own = claude_folder().resolve()
    paths = [parent / name for name in names if os.path.exists(parent / name)]
    return [path for path in paths if path.parent.resolve() != own or path.parent == parent]


def _bring_context(parent: Path, stand_in: Path) -> None:
    for path in context_paths(parent, _CONTEXT):
        link = stand_in / path.relative_to(parent)
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(path)
    for rules in context_paths(parent, (RULES,)):
        # Claude Code passes over rules behind a symlink. What cannot be read here, it could not read either.
        with suppress(OSError):
            shutil.copytree(rules, stand_in / RULES, copy_function=shutil.copyfile)
        # A read-only original must not leave folders that cannot be removed.
        for copied, _, _ in os.walk(stand_in / RULES):
            Path(copied).chmod(0o700)


def _neighbours(parent: Path, apart: tuple[Path, ...]) -> list[str]:
    """The names in `parent` that lead to nothing in `apart`, with the likeliest path dependencies first."""
    if parent in {Path(path).resolve() for path in (*TEMP_FOLDERS, os.environ.get("TMPDIR") or "/tmp")}:
        return []
    try:
        with os.scandir(parent) as listing:
            entries = list(listing)
    except OSError:
        return []
    entries.sort(
        key=lambda entry: (entry.name.startswith("."), entry.is_file(follow_symlinks=False), entry.name)
    )
    names = [entry.name for entry in entries]
    skipped = set(_NEVER_NEIGHBOURS)
    skipped.update(name for name, manifest in _FILLED_BY.items() if manifest in names)
    for path in apart:
        if path.is_relative_to(parent):
            skipped.update(path.relative_to(parent).parts[:1])
    return [name for name in names if name not in skipped]
