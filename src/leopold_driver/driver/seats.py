"""Claude Code processes kept between conversations, since starting one is most of an item's overhead.

A kept process starts each conversation empty, and reads CLAUDE.md, the skills and git's status afresh. It is
not kept if it might differ from a new one in any other way.
"""

from collections.abc import Hashable, Iterable
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import anyio

from leopold_driver.session import Activity, Question, Session, SessionOptions, start_session

# Whatever a long-lived process gathers goes with it.
_MOST_CONVERSATIONS = 40
_READ_AT_START = (".mcp.json", ".claude/settings.json", ".claude/settings.local.json")
_FOLDERS_READ_AT_START = (".claude/agents", ".claude/output-styles")


def stamp_of(workspace: Path, mounted: Iterable[Path]) -> Hashable:
    """Changes when a new process would be set up differently. A file's mount ends when it is replaced."""
    nested = (path for name in _FOLDERS_READ_AT_START for path in sorted((workspace / name).rglob("*")))
    return tuple(map(_identity, (*mounted, *(workspace / name for name in _READ_AT_START), *nested)))


def _identity(path: Path) -> Hashable:
    if not path.exists():
        return None
    status = path.stat()
    return (path, status.st_ino, None if path.is_dir() else status.st_ctime_ns)


class Seat:
    """One process, whose callbacks go to whoever sits in it now."""

    session: Session

    def __init__(self, options: SessionOptions, stamp: Hashable) -> None:
        self.options = options
        self.stamp = stamp
        self.conversations = 1
        self._stack = AsyncExitStack()

    async def open(self) -> None:
        asks = self._on_question if self.options.on_question else None
        options = replace(self.options, on_activity=self._on_activity, on_question=asks)
        self.session = await self._stack.enter_async_context(start_session(options))

    async def close(self) -> None:
        await self._stack.aclose()

    def _on_activity(self, activity: Activity) -> None:
        if self.options.on_activity:
            self.options.on_activity(activity)

    async def _on_question(self, question: Question) -> str | None:
        return await self.options.on_question(question) if self.options.on_question else None


class Seats:
    """`may_continue` must be the same for all the conversations of one role."""

    def __init__(self) -> None:
        self._free: dict[Hashable, Seat] = {}

    async def take(self, place: Hashable, options: SessionOptions, stamp: Hashable) -> Seat:
        """A fresh conversation. `place` tells apart the roles, and the jobs."""
        if not options.resume and (seat := self._free.get(place)):
            fit = seat.stamp == stamp and await seat.session.start_over()
            del self._free[place]
            if fit:
                seat.options, seat.conversations = options, seat.conversations + 1
                return seat
            await seat.close()
        seat = Seat(options, stamp)
        await seat.open()
        return seat

    async def give_back(self, place: Hashable, seat: Seat) -> None:
        """Nothing that the conversation started is running once this returns."""
        keep = False
        try:
            worth_it = seat.stamp is not None and seat.conversations < _MOST_CONVERSATIONS
            keep = worth_it and await seat.session.comes_to_rest() and place not in self._free
        finally:
            if keep:
                self._free[place] = seat
            else:
                await seat.close()

    async def close(self) -> None:
        async with anyio.create_task_group() as tasks:
            while self._free:
                tasks.start_soon(self._free.popitem()[1].close)
