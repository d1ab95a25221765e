"""REPORT.md."""

import os
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.history import History
from leopold_driver.files import replace_file

_SIGNATURE = (
    b"<!-- Leopold report, version 1. It is rewritten at every stop; delete this line to keep it. -->"
)
_NAME = "REPORT.md"
_SIGNED = b"<!-- Leopold report, version "


def write_report(brief: Brief, folder: StateFolder, text: str, history: History) -> None:
    path = folder.path / _NAME if history.plan_was_away else _place(brief, folder)
    replace_file(path, text.encode() + b"\n" + _SIGNATURE + b"\n")


def current_report(brief: Brief, folder: StateFolder) -> Path | None:
    """The written report, unless something has happened since."""
    for path in (_place(brief, folder), folder.path / _NAME):
        if path.exists() and folder.journal.exists() and _written(path) >= _written(folder.journal):
            return path
    return None


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns


def _place(brief: Brief, folder: StateFolder) -> Path:
    is_free = not os.path.lexists(brief.report_path) or is_ours(brief.report_path)
    if brief.plan_path.exists() and is_free:
        return brief.report_path
    return folder.path / _NAME


def is_ours(path: Path) -> bool:
    """Only the last line counts: notes added below it, or a quotation of it, make the file the owner's."""
    try:
        return path.is_file() and path.read_bytes().rstrip().rpartition(b"\n")[2].startswith(_SIGNED)
    except OSError:
        return False
