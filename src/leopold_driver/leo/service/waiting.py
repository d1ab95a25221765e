"""Waiting on another process, which gives no signal."""

import time
from collections.abc import Callable


def wait_until(condition: Callable[[], object], seconds: float, *, every: float = 0.05) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(every)
    return True
