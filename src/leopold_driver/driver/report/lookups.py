"""What a receipt needs from outside the journal: the size of each change, and Claude Code's transcripts."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from leopold_driver.claude_home import claude_folder
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.report.values import FileStat
from leopold_driver.driver.workspace.snapshots.store import IGNORED, MODES, Store

_RECORD = re.compile(r"([0-9a-f]{40}) ([0-9a-f]{40})\n|(\d+|-)\t(\d+|-)\t([^\0]*)\0")


def diffstats(store_folder: Path, works: Collection[Work]) -> dict[Work, tuple[FileStat, ...]]:
    """One git process for them all, since a stop waits for this. Work whose snapshots are gone is absent."""
    store = Store(store_folder)
    if not works or not (store.folder / "HEAD").exists():
        return {}
    pairs = "".join(f"{work.base} {work.tree}\n" for work in works).encode()
    output = store.git("diff-tree", "--stdin", "-r", "-z", "--no-renames", "--numstat", stdin=pairs)
    found: dict[Work, dict[str, FileStat]] = {}
    files: dict[str, FileStat] = {}
    for base, tree, added, removed, name in _RECORD.findall(os.fsdecode(output)):
        if base:
            files = found[Work(base, tree)] = {}
        elif "/" in name:
            # Git lists modes/<octal>/ last, and counts a binary file's lines as "-".
            path = name.split("/", 2 if name.startswith(MODES) else 1)[-1]
            lines = (int(added.replace("-", "0")), int(removed.replace("-", "0")))
            files.setdefault(path, FileStat(path, *lines, ignored=name.startswith(IGNORED)))
    return {work: tuple(stats.values()) for work, stats in found.items()}


def transcripts() -> set[str]:
    """The ids of the conversations that Claude Code still has. It deletes old ones."""
    folder = claude_folder()
    return {path.stem for path in folder.glob("projects/*/*.jsonl")}
