"""Acting on a run from outside its driver, whether or not one is running."""

import time
from collections.abc import Callable

from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.inbox import Message, post
from leopold_driver.errors import LeopoldError

_PATIENCE_SECONDS = 30.0


def stop(folder: StateFolder, *, after_item: bool) -> bool:
    """Whether there was a drive to stop. Unless `after_item`, it has stopped by the time this returns."""
    if not folder.is_claimed():
        return False
    post(folder, Message("stop_after_item" if after_item else "stop"))
    _wait(lambda: after_item or not folder.is_claimed())
    return True


def _wait(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise LeopoldError(
                "The driver has the message, but has not acted on it. Is its process suspended?"
            )
        time.sleep(0.02)
