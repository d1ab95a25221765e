"""Claude Code processes kept between conversations, since starting one is most of an item's overhead.

A kept process starts each conversation empty, and reads CLAUDE.md and the skills afresh. It is not kept if
it might differ from a new one in any other way.
"""

import os
from collections.abc import Callable, Hashable
from contextlib import AsyncExitStack
from dataclasses import replace

import anyio

from leopold_driver.session import Activity, Question, Session, SessionOptions, start_session

# Whatever a long-lived process gathers goes with it.
_MOST_CONVERSATIONS = 40
# About how long one keeps a core busy as it starts.
_START_SECONDS = 0.3


class Process:
    """Its callbacks go to whichever conversation has it now."""

    session: Session

    def __init__(self, options: SessionOptions, stamp: Hashable) -> None:
        self.options = options
        self.stamp = stamp
        self.conversations = 0
        self._stack = AsyncExitStack()

    async def open(self) -> None:
        asks = self._on_question if self.options.on_question else None
        options = replace(self.options, on_activity=self._on_activity, on_question=asks)
        self.session = await self._stack.enter_async_context(start_session(options))

    async def close(self) -> None:
        await self._stack.aclose()

    async def is_empty(self) -> bool:
        if self.conversations == 0:
            return self.session.alive
        return await self.session.has_started_over()

    def _on_activity(self, activity: Activity) -> None:
        if self.options.on_activity:
            self.options.on_activity(activity)

    async def _on_question(self, question: Question) -> str | None:
        if self.options.on_question is None:
            return None
        return await self.options.on_question(question)


class ProcessPool:
    """`may_continue` and `has_budget` must be the same for all the conversations of one slot."""

    def __init__(self) -> None:
        self._free: dict[Hashable, Process] = {}
        self._next_start = 0.0

    async def take(self, slot: Hashable, options: SessionOptions, stamp: Hashable) -> Process:
        """A fresh conversation. A kept process serves only if it was started under the same `stamp`."""
        kept = self._free.get(slot)
        if kept and not options.resume:
            fit = kept.stamp == stamp and await kept.is_empty()
            del self._free[slot]
            if fit:
                kept.options = options
                kept.conversations += 1
                return kept
            await kept.close()
        process = Process(options, stamp)
        await self._wait_for_a_core()
        await process.open()
        process.conversations += 1
        return process

    async def start_early(
        self, slot: Hashable, options: SessionOptions, stamp: Callable[[], Hashable]
    ) -> None:
        """For a slot that nobody takes until this has returned."""
        if slot in self._free:
            return
        await self._wait_for_a_core()
        process = Process(options, stamp())
        await process.open()
        keep = False
        try:
            # It may have read a worker's settings file that will be gone again when it is taken.
            keep = stamp() == process.stamp
        finally:
            if not keep:
                await process.close()
        if keep:
            self._free[slot] = process

    async def give_back(self, slot: Hashable, process: Process) -> None:
        """Nothing that the conversation started is running once this returns."""
        keep = False
        try:
            if process.conversations < _MOST_CONVERSATIONS:
                keep = await process.session.comes_to_rest() and slot not in self._free
        finally:
            if not keep:
                await process.close()
        if keep:
            self._free[slot] = process
            await process.session.begin_to_start_over()

    async def close(self) -> None:
        async with anyio.create_task_group() as tasks:
            while self._free:
                tasks.start_soon(self._free.popitem()[1].close)

    async def _wait_for_a_core(self) -> None:
        """One is left to the driver, which all of them wait for while it imports the SDK."""
        spare_cores = max((os.cpu_count() or 1) - 1, 1)
        start = max(self._next_start, anyio.current_time())
        self._next_start = start + _START_SECONDS / spare_cores
        await anyio.sleep_until(start)
