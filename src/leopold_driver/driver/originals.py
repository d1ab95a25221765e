"""Copies of the brief's files as a drive found them.

Snapshots leave the brief out, and without the lock's kernel layer a script can overwrite or delete it.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.files import replace_file


class Originals:
    def __init__(self, brief: Brief, folder: Path) -> None:
        self._growing = (brief.plan_path, brief.decisions_path)
        passing = (brief.report_path, brief.stop_path, brief.allow_git_path)
        folder.mkdir(exist_ok=True)
        self._copies = {
            path: _keep(path, folder) for path in brief.files if path not in passing and path.is_file()
        }

    def notices(self) -> Iterator[str]:
        for path, copy in self._copies.items():
            if not path.is_file():
                yield f"{path.name} was removed during the drive. As it was at the start: {copy}"
            elif path not in self._growing and path.read_bytes() != copy.read_bytes():
                yield (
                    f"{path.name} was changed during the drive, which counts from the next one."
                    f" As it was at the start: {copy}"
                )


def _keep(path: Path, folder: Path) -> Path:
    """Named by its content, so that the next drive cannot replace a good copy with a damaged one."""
    content = path.read_bytes()
    copy = folder / f"{hashlib.sha256(content).hexdigest()[:12]}-{path.name}"
    if not copy.exists():
        replace_file(copy, content, mode=0o600)
    return copy
