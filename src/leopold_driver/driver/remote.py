"""Acting on a run from outside its driver, whether or not one is running."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from leopold_driver.brief import Brief, Item
from leopold_driver.driver.folder import Busy, StateFolder
from leopold_driver.driver.inbox import Message, post
from leopold_driver.driver.status import read_history
from leopold_driver.errors import LeopoldError, UsageError

if TYPE_CHECKING:
    from leopold_driver.driver.ledger import Ledger

T = TypeVar("T")

_PATIENCE_SECONDS = 30.0


def with_ledger(brief: Brief, doing: str, job: "Callable[[Ledger], Awaitable[T]]") -> T:
    """Run a job that changes a run's state. It is refused while a drive is running."""
    # Imported here, since `stop` must not wait for them.
    import anyio

    from leopold_driver.driver.ledger import Ledger

    async def main() -> T:
        with StateFolder(brief.plan_path).claim(brief.workspace, doing):
            ledger = Ledger(brief)
            await ledger.finish_step()
            return await job(ledger)

    return anyio.run(main)


def stop(plan_path: Path, *, after_item: bool) -> bool:
    """Whether there was a drive to stop. Unless `after_item`, it has stopped by the time this returns."""
    folder = StateFolder(plan_path)
    if not folder.is_claimed():
        return False
    post(folder, Message("stop_after_item" if after_item else "stop"))
    _wait(lambda: after_item or not folder.is_claimed())
    return True


def answer(brief: Brief, item: Item, text: str) -> bool:
    """Log the owner's answer and reopen the item. True if a running drive took it."""
    from leopold_driver.driver.rulings import checked, take_answers, why_unanswerable

    if why_not := why_unanswerable(item, brief.plan, read_history(brief)):
        raise UsageError(why_not)
    folder = StateFolder(brief.plan_path)
    posted = post(folder, Message("answer", item.key, checked(text)))
    _wait(lambda: not (posted.exists() and folder.is_claimed()))
    if not posted.exists():
        return True
    try:
        with_ledger(brief, "answer", lambda ledger: take_answers(ledger, brief.plan))
    except Busy as busy:
        raise Busy(f"Your answer is kept for this brief's next drive. {busy}") from None
    return False


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise LeopoldError(
                "The driver has the message, but has not acted on it. Is its process suspended?"
            )
        time.sleep(0.02)
