"""Running a job until it ends or the user ends it."""

import os
import select
import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

T = TypeVar("T")


def run_until_signal(job: Callable[[], Awaitable[T]]) -> T | None:
    """The job's result, or None if Ctrl-C, SIGTERM or SIGHUP cancelled it. Its clean-up runs to the end."""
    # Under nohup SIGHUP is ignored, and must stay so.
    hang_up = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]

    async def main() -> T | None:
        result: T | None = None
        fault: Exception | SystemExit | None = None
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up) as signals:
            async with anyio.create_task_group() as tasks:

                async def cancel_on_signal() -> None:
                    await anext(signals)
                    tasks.cancel_scope.cancel()

                tasks.start_soon(cancel_on_signal)
                try:
                    result = await job()
                except (Exception, SystemExit) as error:
                    # Raised outside the task group, which would wrap it.
                    fault = error
                tasks.cancel_scope.cancel()
        if fault:
            raise fault
        return result

    try:
        return anyio.run(main)
    finally:
        _discard_unread_output()


def _discard_unread_output() -> None:
    """A terminal or pipe that closed meanwhile must not turn the job's exit code into a write error."""
    outputs = select.poll()
    for descriptor in (1, 2):
        outputs.register(descriptor, select.POLLOUT)
    for descriptor, state in outputs.poll(0):
        if state & (select.POLLHUP | select.POLLERR):
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), descriptor)
