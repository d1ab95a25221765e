"""The database's faults, and what the owner is told of them. None of this needs the database."""

import math
import time

from leopold_driver.database import DatabaseCorruptError, DatabaseError
from leopold_driver.text import fenced

# The same fault is news again only when it has stayed away for this long.
_QUIET_SECONDS = 600.0
_PASSING = (
    "I could not use my database. I keep trying, and lose no answer meanwhile, "
    "but I can take up new messages only while it works."
)
_CORRUPT = (
    "My database is corrupt, so I cannot answer or run tasks. Once it is replaced, I carry on by myself. "
    "What you write from now on waits at Telegram for a day; send again anything earlier that has no answer."
)


class Outage:
    def __init__(self) -> None:
        self.corruption: DatabaseCorruptError | None = None
        self.untold: DatabaseError | None = None
        self._last_seen = -math.inf

    def note(self, error: DatabaseError) -> None:
        """Safe in any thread."""
        if self.corruption:
            return
        now = time.monotonic()
        if isinstance(error, DatabaseCorruptError):
            self.untold = self.corruption = error
        elif now - self._last_seen > _QUIET_SECONDS:
            self.untold = error
        self._last_seen = now


def notice(error: DatabaseError) -> str:
    news = _CORRUPT if isinstance(error, DatabaseCorruptError) else _PASSING
    return f"{news}\n\n{fenced(str(error))}"
