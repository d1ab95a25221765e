"""What a session has running beside its turns: subagents, background commands and detached processes."""

import anyio

from leopold_driver.session.checkpoints import Checkpoints
from leopold_driver.session.control import STOP_SECONDS, ControlledWire
from leopold_driver.session.progress import Progress
from leopold_driver.session.reply import Outcome
from leopold_driver.session.watch import Watch

_NEWS_SECONDS = 0.25  # For the turn about a finished task to begin, which normally takes under 10 ms.
_STRAY_POLL_SECONDS = 0.25


class Background:
    """`Session` says what its methods of the same names do."""

    def __init__(
        self, wire: ControlledWire, progress: Progress, watch: Watch, checkpoints: Checkpoints
    ) -> None:
        self._wire = wire
        self._progress = progress
        self._watch = watch
        self._checkpoints = checkpoints

    def is_quiet(self) -> bool:
        return not self._wire.alive or (self._progress.idle and not self._progress.tasks)

    async def has_jobs(self) -> bool:
        family = self._wire.family
        if not self._wire.alive or self._progress.tasks:
            return self._wire.alive
        return family is not None and bool(await anyio.to_thread.run_sync(family.strays))

    async def has_loose_ends(self) -> bool:
        progress, checkpoints = self._progress, self._checkpoints
        checkpoints.withholding = True
        try:
            if progress.replying or await self.has_jobs():
                return True
            if progress.news_due:
                with anyio.move_on_after(STOP_SECONDS):
                    await self._until_quiet()
            return checkpoints.has_news
        finally:
            checkpoints.withholding = False

    async def wait_for_jobs(self, timeout: float, *, seen: bool) -> bool:
        self._checkpoints.withholding = True
        try:
            with anyio.move_on_after(timeout):
                if not (seen or await self.has_jobs()):
                    await anyio.sleep_forever()
                while await self.has_jobs():
                    if self._progress.tasks:
                        await self._watch.until(lambda: not (self._wire.alive and self._progress.tasks))
                    else:
                        await anyio.sleep(_STRAY_POLL_SECONDS)  # Strays are not our children to wait on.
                await self._until_quiet()
                return True
            return False
        finally:
            self._checkpoints.withholding = False

    async def kill_strays(self) -> bool:
        """Returns whether Claude Code still has children. A hook can start one at any time, with no turn."""
        family = self._wire.family
        return self._wire.alive and family is not None and await anyio.to_thread.run_sync(family.kill_strays)

    async def stop(self, grace: float) -> None:
        """Give its tasks `grace` seconds, then stop them."""
        wire, progress = self._wire, self._progress
        with anyio.move_on_after(grace):
            await self._until_quiet()
        progress.halt(Outcome.INTERRUPTED)
        with anyio.move_on_after(STOP_SECONDS) as patience:
            await self._stop_tasks()
        if patience.cancelled_caught:
            progress.uncounted = True
            wire.end("its background work did not stop when told to, and it was killed")
        if not wire.alive:
            await wire.close()

    async def _stop_tasks(self) -> None:
        progress = self._progress
        if self.is_quiet():
            return
        for task, kind in list(progress.tasks.items()):
            progress.uncounted |= kind != "local_bash"
            await self._wire.stop_task(task)
        if progress.replying:
            await self._wire.interrupt(cancel_queued=False)
        await self._until_quiet()

    async def _until_quiet(self) -> None:
        progress = self._progress
        await self._watch.until(self.is_quiet)
        while progress.news_due and not progress.halted:
            # Claude Code says that it is idle between a task's end and the turn about it, if one comes.
            with anyio.move_on_after(_NEWS_SECONDS):
                await self._watch.until(lambda: not self.is_quiet())
            progress.news_due = False
            await self._watch.until(self.is_quiet)
