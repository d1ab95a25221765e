"""What keeps a task from calling a model for now: the budget, or the subscription's limit."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from leopold_driver.database import Tables
from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.spending import Allowance

_UNNAMED_WAIT = 15 * 60.0
_DAY = 24 * 3600

_TABLES = Tables("limits", [["CREATE TABLE limits (until REAL NOT NULL, settings TEXT NOT NULL)"]])


class HeldError(LeopoldError):
    """The run has to wait. That is no failure of the task's."""


@dataclass(frozen=True)
class Limit:
    until: float
    name: str
    """The same for each run that meets this limit."""

    @classmethod
    def met(cls, resets_at: float | None, now: float) -> "Limit":
        if resets_at and resets_at > now:
            return cls(resets_at, str(resets_at))
        return cls(now + _UNNAMED_WAIT, f"day {now // _DAY}")


def note_limit(config: Config, limit: Limit) -> None:
    """For all tasks, since each would pay for a request to find it out."""
    with _TABLES.transaction(config.database) as database:
        database.execute("DELETE FROM limits")
        database.execute("INSERT INTO limits VALUES (?, ?)", (limit.until, _settings(config)))


def why_held(config: Config, now: float) -> str:
    """Empty if a model may be called."""
    with _TABLES.transaction(config.database) as database:
        database.execute("DELETE FROM limits WHERE settings != ?", (_settings(config),))
        row = database.execute("SELECT until FROM limits WHERE until > ?", (now,)).fetchone()
    if row:
        return limit_in_words(config, row["until"])
    allowance = Allowance(config)
    if allowance.has_room():
        return ""
    return allowance.refusal()


def limit_in_words(config: Config, until: float) -> str:
    moment = datetime.fromtimestamp(until, ZoneInfo(config.timezone))
    remedy = "`login: key`" if config.overage == "allow" else "`overage: allow` or `login: key`"
    return (
        f"The subscription's usage limit is reached, so tasks wait until {moment:%a %Y-%m-%d %H:%M %Z}. "
        f"Plain reminders still arrive. To pay and go on instead, set {remedy} in leo.yaml."
    )


def _settings(config: Config) -> str:
    """A change to either is the owner's way to end the wait."""
    return f"{config.login} {config.overage}"
