"""The records of the roles' turns: what they cost, were denied and waited for."""

from datetime import datetime

from leopold_driver.driver.journal.records.event import Event
from leopold_driver.text import duration


class TurnStarted(Event, frozen=True):
    role: str
    session: str | None

    def words(self) -> str:
        return f"the {self.role} is at work"


class TurnEnded(Event, frozen=True):
    role: str
    outcome: str
    cost_known: bool

    def words(self) -> str:
        return f"the {self.role}'s turn ended: {self.outcome}"


class Spent(Event, frozen=True):
    role: str
    usd: float

    def words(self) -> str:
        return f"the {self.role} spent ${self.usd:.4f}"


class Denied(Event, frozen=True):
    tool: str
    subject: str
    why: str

    def words(self) -> str:
        return f"denied: {self.tool} {self.subject}"


class Waiting(Event, frozen=True):
    until: float
    cause: str
    why: str

    def words(self) -> str:
        until = datetime.fromtimestamp(self.until)
        return f"{self.why}; waiting until {until:%a %H:%M:%S} ({duration(self.until - self.time)})"
