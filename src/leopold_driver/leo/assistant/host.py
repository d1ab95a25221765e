"""What the conversations of one process share: the config as it stands, the database, and the tasks."""

import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import ParamSpec, TypeVar

import anyio
from anyio.abc import TaskGroup

from leopold_driver.database import DatabaseError
from leopold_driver.errors import LeopoldError, explain
from leopold_driver.leo.assistant.store import Store
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.session.watch import Watch

P = ParamSpec("P")
T = TypeVar("T")

SOURCE = "(chat)"
"""Marks the chat's own entries in the outbox."""

log = logging.getLogger("leopold_driver.leo")


async def in_thread(work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    return await anyio.to_thread.run_sync(partial(work, *arguments, **keywords))


class Host:
    """As it is, it suits a command that someone is watching. The chat's `Hub` also rides out faults."""

    def __init__(self, config: Config, load: Callable[[], Config], tasks: TaskGroup) -> None:
        self.config = config
        self.load = load
        self.store = Store(config.database, self.note_fault)
        self.watch = Watch()
        self._tasks = tasks
        self._faults: dict[str, str] = {}

    def explain(self, error: Exception) -> str:
        return redact(self.config, explain(error))

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """Log a fault and go on. One that keeps coming back is logged once."""
        try:
            yield
        except Exception as error:
            if isinstance(error, DatabaseError):
                self.note_fault(error)
            why = self.explain(error)
            if self._faults.get(what) != why:
                log.error("%s failed: %s", what, why, exc_info=not isinstance(error, LeopoldError | OSError))
            self._faults[what] = why
        else:
            self._faults.pop(what, None)

    def start(self, what: str, work: Callable[[], Awaitable[object]]) -> None:
        async def survive() -> None:
            with self.surviving(what):
                await work()

        self._tasks.start_soon(survive)

    async def patiently(self, work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Do one transaction, waiting for the database as long as this process can afford to."""
        return await in_thread(work, *arguments, **keywords)

    async def reload(self) -> None:
        """Take up an edit to leo.yaml. One that cannot be used leaves the last good config in force."""
        with self.surviving("Reading leo.yaml again"):
            self.config = await in_thread(self.load)

    def note_fault(self, error: DatabaseError) -> None:
        """Told of each fault of the database, in any thread."""

    def wake_sender(self) -> None:
        """Told when something may have been put in the outbox. Otherwise the next tick sends it."""
