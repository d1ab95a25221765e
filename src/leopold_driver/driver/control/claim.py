"""Changing a run's state between drives."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

import anyio

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.activity import Listener
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.recovery import recover

T = TypeVar("T")


@asynccontextmanager
async def claimed(
    brief: Brief, folder: StateFolder, doing: str, listeners: Sequence[Listener] = ()
) -> AsyncIterator[Ledger]:
    """It is refused while a drive is running."""
    with folder.claim(brief.workspace, doing):
        ledger = Ledger(brief, folder, listeners)
        await recover(ledger)
        yield ledger


def with_ledger(brief: Brief, folder: StateFolder, doing: str, job: Callable[[Ledger], Awaitable[T]]) -> T:
    async def main() -> T:
        async with claimed(brief, folder, doing) as ledger:
            return await job(ledger)

    return anyio.run(main)
