"""REPORT.md."""

import os
from pathlib import Path

from leopold_driver.brief import Brief, Plan
from leopold_driver.driver.folder import StateFolder
from leopold_driver.driver.history import History
from leopold_driver.driver.journal import read_journal
from leopold_driver.driver.report.derive import derive
from leopold_driver.driver.report.markdown import as_markdown
from leopold_driver.driver.status import Status
from leopold_driver.files import replace_file

_SIGNATURE = (
    b"<!-- Leopold report, version 1. It is rewritten at every stop; delete this line to keep it. -->"
)
_SIGNED = b"<!-- Leopold report, version "


def write_report(brief: Brief, plan: Plan, status: Status) -> None:
    """`status` is the drive's own, which holds the reason for the stop even if the journal could not."""
    events = read_journal(StateFolder(brief.plan_path).journal)
    text = as_markdown(derive(brief, plan, status, History.of(events), events))
    replace_file(_place(brief), text.encode() + b"\n" + _SIGNATURE + b"\n")


def current_report(brief: Brief) -> Path | None:
    """The written report, unless something has happened since."""
    path, journal = _place(brief), StateFolder(brief.plan_path).journal
    return path if path.exists() and journal.exists() and _written(path) >= _written(journal) else None


def _written(path: Path) -> int:
    return path.stat().st_mtime_ns


def _place(brief: Brief) -> Path:
    if brief.folder.is_dir() and (not os.path.lexists(brief.report_path) or _is_ours(brief.report_path)):
        return brief.report_path
    return StateFolder(brief.plan_path).path / "REPORT.md"


def _is_ours(path: Path) -> bool:
    """Only the last line counts: notes added below it, or a quotation of it, make the file the owner's."""
    try:
        return path.is_file() and path.read_bytes().rstrip().rpartition(b"\n")[2].startswith(_SIGNED)
    except OSError:
        return False
