"""Running a git command that may take long, from a worker thread whose task may be cancelled."""

import os
import signal
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

import psutil
from anyio.from_thread import check_cancelled

from leopold_driver.driver.workspace.repository import Repository

_POLL_SECONDS = 0.1


def stoppable_git(
    repository: Repository,
    *args: str,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    ok: Collection[int] = (0,),
) -> bytes:
    """Only for a command that can be ended at any point, since it moves no ref and not the owner's index."""
    check_cancelled()
    with ThreadPoolExecutor(1) as pool:
        output = pool.submit(repository.git, *args, stdin=stdin, env=env, ok=ok)
        try:
            while not wait([output], _POLL_SECONDS).done:
                check_cancelled()
        except BaseException:
            # Git may not have started yet.
            while not output.done():
                _end(args)
                wait([output], _POLL_SECONDS)
            raise
    return output.result()


def _end(args: Sequence[str]) -> None:
    for child in psutil.Process().children():
        with suppress(psutil.Error, OSError):
            if set(args) <= set(child.cmdline()):
                # Git leads a process group, which has its filters too.
                os.killpg(child.pid, signal.SIGKILL)
