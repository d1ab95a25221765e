"""A bound on the Claude Code processes that are alive at once."""

import anyio

from leopold_driver.session.watch import Watch

MOST_WARM = 5


class ProcessPool:
    """When it is full, whoever has been idle for longest is asked to leave."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._holders: set[object] = set()
        self._idle: list[object] = []
        self._waiting: list[object] = []
        self.quarantine = anyio.Lock()
        """For a message that may be what keeps ending Leo. Tried alone, it takes no other down with it."""

    async def take(self, holder: object) -> None:
        if holder in self._holders:
            return
        self._waiting.append(holder)
        self._watch.notify()
        try:
            await self._watch.until(lambda: holder in self._waiting[: self._free])
            self._holders.add(holder)
        finally:
            self._waiting.remove(holder)
            self._watch.notify()

    def mark(self, holder: object, *, idle: bool) -> None:
        self._idle = [other for other in self._idle if other is not holder]
        if idle and holder in self._holders:
            self._idle.append(holder)
        self._watch.notify()

    def is_wanted(self, holder: object) -> bool:
        return holder in self._idle[: max(0, len(self._waiting) - self._free)]

    def leave(self, holder: object) -> None:
        self._holders.discard(holder)
        self.mark(holder, idle=False)

    @property
    def _free(self) -> int:
        return MOST_WARM - len(self._holders)
