"""The words for where an item stands and why a run stopped."""

from enum import StrEnum


class State(StrEnum):
    OPEN = "open"
    RUNNING = "running"
    DONE = "done"
    VERIFIED = "verified"
    UNVERIFIED = "unverified"
    PENDING = "pending"
    WAITING = "waiting"
    PARKED = "parked"
    FAILED = "failed"


EARNED = frozenset({State.VERIFIED, State.UNVERIFIED})
TICKED = EARNED | {State.DONE}
SATISFYING = TICKED | {State.PENDING}


class StopReason(StrEnum):
    FINISHED = "finished"
    NEEDS_OWNER = "needs_owner"
    BUDGET = "budget"
    TIME = "time"
    ITERATIONS = "iterations"
    FAILURES = "failures"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    BREACH = "breach"
    ERROR = "error"


class Stop(Exception):
    """Ends the drive, from however deep. The detail tells the owner what happened and what to do next."""

    def __init__(self, reason: StopReason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
