"""The errors that every layer shares. Each message names the cause and the next step."""

from pathlib import Path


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
