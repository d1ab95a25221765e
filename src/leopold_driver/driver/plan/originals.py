"""Copies of the brief's files as a drive found them.

Snapshots leave the brief out, and without the lock's kernel layer a script can overwrite or delete it.
"""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.brief.plan import CHECKLIST
from leopold_driver.brief.plan_formats import parse_as
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import BriefError
from leopold_driver.files import replace_file


def keep_originals(ledger: Ledger) -> dict[str, str]:
    """For the journal: each file's name in lower case, with the name of its copy."""
    folder = ledger.folder.originals
    folder.mkdir(exist_ok=True)
    return {path.name.lower(): _keep(path, folder) for path in _watched(ledger) if path.is_file()}


def changes_to_brief(ledger: Ledger, when: str) -> Iterator[str]:
    """How the files differ from those that the latest drive began with."""
    brief = ledger.brief
    for path in _watched(ledger):
        name = ledger.history.originals.get(path.name.lower())
        if name is None:
            if path.is_file() and path != brief.decisions_path:
                yield f"{path.name} was added to the brief {when}. If that was not you, remove it."
            continue
        copy = ledger.folder.originals / name
        if not path.is_file():
            yield f"{path.name} was removed {when}. As it was at the start: {copy}"
        elif copy.is_file() and _differs(brief, path, copy.read_bytes(), path.read_bytes()):
            yield f"{path.name} was changed {when}. As it was at the start: {copy}"


def _watched(ledger: Ledger) -> list[Path]:
    brief = ledger.brief
    return [path for path in brief.files if path not in (brief.report_path, brief.stop_path)]


def _differs(brief: Brief, path: Path, old: bytes, new: bytes) -> bool:
    """In a file that grows, only a lost line counts, and a tick is no loss."""
    if old == new or path not in (brief.plan_path, brief.decisions_path):
        return old != new
    if path == brief.plan_path and brief.plan.format != CHECKLIST:
        try:
            return bool(_terms(brief, old) - _terms(brief, new))
        except BriefError:
            return True
    before, after = (
        set(re.sub(rb"\[(?:[\sxX]|\xc2\xa0)\]", b"[]", text).splitlines()) for text in (old, new)
    )
    return bool(before - after)


def _terms(brief: Brief, content: bytes) -> set[str]:
    """What another tool's plan asks for. Its marks may be words, so its lines cannot be compared."""
    text = content.decode("utf-8-sig", errors="replace")
    plan = parse_as(text, brief.plan_path, brief.plan.format, strict=False)
    return {*plan.checks, *(item.key + item.fingerprint for item in plan.items)}


def _keep(path: Path, folder: Path) -> str:
    """Named by its content, so that the next drive cannot replace a good copy with a damaged one."""
    content = path.read_bytes()
    copy = folder / f"{hashlib.sha256(content).hexdigest()[:12]}-{path.name}"
    if not copy.exists():
        replace_file(copy, content, mode=0o600)
    return copy.name
