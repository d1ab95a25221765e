"""Outlasting a disk that is full, or a database that is locked, for a while."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from leopold_driver.database import DatabaseUnavailableError
from leopold_driver.errors import FULL_DISK

T = TypeVar("T")

_PAUSE_SECONDS = 0.5


async def patiently(work: Callable[[], Awaitable[T]], seconds: float, faults: list[Exception]) -> T:
    """Try `work` until it is done or the time is up. What it met on the way is added to `faults`."""
    deadline = anyio.current_time() + seconds
    while True:
        try:
            return await work()
        except (DatabaseUnavailableError, OSError) as error:
            may_pass = not isinstance(error, OSError) or error.errno in FULL_DISK
            if not may_pass or anyio.current_time() >= deadline:
                raise
            faults.append(error)
        await anyio.sleep(_PAUSE_SECONDS)
