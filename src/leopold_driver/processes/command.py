"""Running one shell command to its end."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack, aclosing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from leopold_driver.processes.confinement import Confinement
from leopold_driver.processes.output import Excerpt

if TYPE_CHECKING:
    from leopold_driver.processes.launcher import Launcher

_PIPE_BYTES = 1 << 20  # The most that a pipe can hold, so one read empties it.
_CANNOT_RUN = 127
_UNCONFINED = Confinement()


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    """None if the deadline ended it; 128 + n if signal n did."""

    timed_out: bool
    output: str
    """Stdout and stderr together, as plain text. Of a long one: its start, its failures and its end."""

    seconds: float

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


async def run_command(
    command: str,
    *,
    cwd: str | Path,
    timeout: float,
    confinement: Confinement = _UNCONFINED,
    stdin: bytes | None = None,
    launcher: "Launcher | None" = None,
) -> CommandResult:
    """Run `command` under bash, with no terminal. Nothing that it started is alive afterwards."""
    # Commands that run nothing import this module too, and must start fast.
    import anyio

    from leopold_driver.processes.launcher import Launcher

    started = time.monotonic()
    output = Excerpt()
    exit_code = None
    argv = ["bash", "-c", "--", command]

    def read() -> None:
        with suppress(BlockingIOError):
            output.add(os.read(reader, _PIPE_BYTES))

    async def keep_reading() -> None:
        while True:
            await anyio.wait_readable(reader)
            read()

    async with AsyncExitStack() as stack:
        reader, writer = stack.enter_context(_pipe())
        launcher = launcher or await stack.enter_async_context(aclosing(Launcher()))
        try:
            source = stack.enter_context(_source(stdin)).fileno()
            with anyio.move_on_after(timeout):
                async with (
                    launcher.launch(argv, cwd, confinement, source, writer) as running,
                    anyio.create_task_group() as tasks,
                ):
                    tasks.start_soon(keep_reading)
                    exit_code = await running.wait()
                    tasks.cancel_scope.cancel()
        except (OSError, ValueError) as error:
            return CommandResult(_CANNOT_RUN, False, f"cannot run the command: {error}", 0.0)
        read()
    return CommandResult(exit_code, exit_code is None, str(output), time.monotonic() - started)


@contextmanager
def _pipe() -> Iterator[tuple[int, int]]:
    """With one of asyncio's, waiting for the command would also wait for whoever else holds it."""
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    try:
        yield reader, writer
    finally:
        os.close(reader)
        os.close(writer)


@contextmanager
def _source(content: bytes | None) -> Iterator[IO[bytes]]:
    """A nameless file, which unlike a pipe cannot block on a command that never reads it."""
    with open(os.devnull, "rb") if content is None else tempfile.TemporaryFile() as file:
        if content:
            file.write(content)
            file.seek(0)
        yield file
