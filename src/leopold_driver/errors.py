"""The errors that every layer shares. Each message names the cause and the next step."""

import errno
from pathlib import Path

FULL_DISK = (errno.ENOSPC, errno.EDQUOT)


class LeopoldError(Exception):
    """The root of every error that this package raises on purpose."""


class UsageError(LeopoldError):
    """The request cannot be carried out as given, and nothing was changed."""


class BriefError(UsageError):
    """A file of the brief is missing or says something that cannot be used."""

    def __init__(self, cause: str, path: Path | None = None, line: int | None = None) -> None:
        place = ":".join(str(part) for part in (path, line) if part is not None)
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause
        self.path = path
        self.line = line


def explain(error: Exception) -> str:
    """The error for a person to read. One from the system becomes "path: cause"."""
    if isinstance(error, LeopoldError):
        return str(error)
    if not isinstance(error, OSError):
        return repr(error)
    paths = " -> ".join(str(path) for path in (error.filename, error.filename2) if path is not None)
    if not paths:
        return cause_of(error)
    return f"{paths}: {cause_of(error)}"


def cause_of(error: OSError) -> str:
    """What the system refused, with the next step for a disk that is full."""
    cause = error.strerror or str(error) or repr(error)
    if error.errno in FULL_DISK:
        return f"{cause}. Free some space on the disk, then try again."
    return cause
