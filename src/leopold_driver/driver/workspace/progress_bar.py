"""Long work on files, which listeners can follow and a stop need not wait for."""

from collections.abc import Callable
from typing import TypeVar

import anyio

from leopold_driver.driver.journal.activity import Copying
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.snapshots.progress import OnProgress
from leopold_driver.processes.errand import run_errand
from leopold_driver.processes.task_group import plain_task_group

T = TypeVar("T")

_EVERY_SECONDS = 0.5


async def with_progress(ledger: Ledger, doing: str, work: Callable[[OnProgress], T]) -> T:
    """`work` must leave nothing half done that the next drive would mind."""
    latest: list[Copying] = []

    def on_progress(done: int, total: int) -> None:
        latest[:] = [Copying(doing, done, total)]

    async def keep_telling() -> None:
        while True:
            await anyio.sleep(_EVERY_SECONDS)
            for event in latest[:]:
                ledger.tell(event)

    async with plain_task_group() as tasks:
        tasks.start_soon(keep_telling)
        result = await run_errand(lambda: work(on_progress))
        tasks.cancel_scope.cancel()
    return result
