"""What the owner has said with `tell`. It is in the journal as decisions of theirs, known by their fork."""

import re

from leopold_driver.brief import Decision
from leopold_driver.driver.journal.history import History

_FORK = re.compile(r"The owner's guidance \(D\d+\)")


def fork_of(number: int) -> str:
    """Each has its own, since overruling a fork replaces all of the owner's decisions on it."""
    return f"The owner's guidance (D{number})"


def is_guidance(decision: Decision) -> bool:
    return decision.by == "owner" and bool(_FORK.fullmatch(decision.fork))


def guidance_for(history: History, key: str, *, after: int = 0) -> list[Decision]:
    """What stands for that item or the whole run, oldest first. DECISIONS.md alone counts for nothing."""
    return [
        logged.decision
        for number, logged in history.logged.items()
        if number > after
        and logged.key in ("", key)
        and number not in history.overruled
        and is_guidance(logged.decision)
    ]
