"""The logs in the state folder."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import Config
from leopold_driver.text import printable

LARGEST_BYTES = 5 << 20
_OLDER_LOGS = 3


def file_name(name: str) -> str:
    """A task's name as the start of a file's, and no other task's."""
    return name.replace("%", "%25").replace("/", "%2F")


def rotate(log: Path, *, largest: int, older: int) -> None:
    """Move a log that has reached `largest` bytes to NAME.1, and so on, keeping `older` such files."""
    if not log.exists() or log.stat().st_size < largest:
        return
    paths = [log, *(Path(f"{log}.{age}") for age in range(1, older + 1))]
    for age in reversed(range(older)):
        with suppress(FileNotFoundError):
            paths[age].replace(paths[age + 1])


class Log:
    """For one writer at a time. An entry that the disk does not take costs no run: it goes with the next."""

    def __init__(self, config: Config, name: str) -> None:
        self._config = config
        self._unwritten = ""
        self.path = config.state / f"{file_name(name)}.log"

    def write(self, text: str) -> None:
        now = datetime.now(ZoneInfo(self._config.timezone))
        entry = printable(redact(self._config, text)).replace("\n", "\n    ")
        self._unwritten += f"{now:%Y-%m-%d %H:%M:%S %Z} {entry}\n"
        with suppress(OSError):
            self._append(self._unwritten)
            self._unwritten = ""

    def _append(self, entries: str) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        rotate(self.path, largest=LARGEST_BYTES, older=_OLDER_LOGS)
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with open(descriptor, "a", encoding="utf-8", errors="replace") as file:
            file.write(entries)
