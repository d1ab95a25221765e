"""Decisions that no judge has ruled on."""

import time
from typing import Literal

from leopold_driver.brief import Decision, Item
from leopold_driver.text import one_line


def unjudged(
    number: int, item: Item | None, by: Literal["worker", "owner"], fork: str, choice: str, why: str
) -> Decision:
    return Decision(
        number=number,
        title=one_line(fork, 80),
        item=f"{item.number}. {item.text}" if item else "",
        time=time.time(),
        by=by,
        fork=fork,
        reversible=None,
        clause="",
        decision=choice,
        why=why,
        reversal="",
        review=by == "worker",
    )
