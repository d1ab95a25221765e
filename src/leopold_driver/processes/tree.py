"""A command under its keeper, with everything that it starts."""

import marshal
import os
import pwd
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, Self

import anyio
from anyio.abc import Process

from leopold_driver.processes import keeper
from leopold_driver.processes.confinement import Confinement

_KILL_SECONDS = 1.0

Stream = int | IO[Any]


class ProcessTree:
    def __init__(self, process: Process, lifeline: socket.socket) -> None:
        self.keeper = process
        self._lifeline = lifeline

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        *,
        cwd: str | Path,
        confinement: Confinement,
        inherited: Mapping[str, str] = os.environ,
        stdin: Stream,
        stdout: Stream,
        stderr: Stream,
    ) -> Self:
        """Start `argv` in a session of its own, out of reach of the terminal and its Ctrl-C.

        With no `argv` and no wrapper, the keeper waits for an `order`.
        """
        lifeline, its_end = socket.socketpair()
        lifeline.setblocking(False)
        reader = its_end.fileno()
        launch = [sys.executable, "-I", "-S", keeper.__file__, str(reader), _keepers_imports()]
        try:
            # Cancelled halfway, asyncio would kill the keeper and so orphan the command.
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    [*launch, *confinement.wrapper, *argv],
                    cwd=cwd,
                    env=confinement.environment({**_account(), **inherited, "PWD": os.path.abspath(cwd)}),
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                    pass_fds=[reader],
                )
        except BaseException:
            lifeline.close()
            raise
        finally:
            its_end.close()
        return cls(process, lifeline)

    async def order(self, argv: Sequence[str], cwd: str | Path, source: int, output: int) -> None:
        """Give a waiting keeper its next command. An OSError means that it has not begun it."""
        message = marshal.dumps((list(argv), os.path.abspath(cwd)))
        socket.send_fds(self._lifeline, [len(message).to_bytes(keeper.SIZE_BYTES)], [source, output])
        self._wake()
        while message:
            try:
                message = message[self._lifeline.send(message) :]
            except BlockingIOError:
                await anyio.wait_writable(self._lifeline)
        # Otherwise the exit code of a keeper that was already ending would pass for the command's.
        if await self.answer() is None:
            raise ConnectionError("its keeper ended before starting it")

    async def answer(self) -> int | None:
        """The keeper's next byte: after an `order`, the exit code. None if the keeper has ended instead."""
        await anyio.wait_readable(self._lifeline)
        with suppress(ConnectionError):
            for code in self._lifeline.recv(1):
                return code
        return None

    def kill(self) -> None:
        """Have the keeper kill everything, without waiting for it."""
        # Closing is not enough: a forked copy of this process would hold it open.
        with suppress(OSError), self._lifeline:
            self._lifeline.shutdown(socket.SHUT_RDWR)
        self._wake()

    def _wake(self) -> None:
        """A keeper that someone has suspended would neither start a command nor end one."""
        if self.keeper.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(self.keeper.pid, signal.SIGCONT)

    async def aclose(self) -> None:
        """Kill everything and wait until it is dead, even while being cancelled."""
        self.kill()
        with anyio.move_on_after(_KILL_SECONDS, shield=True):
            await self.keeper.wait()
        with anyio.move_on_after(_KILL_SECONDS, shield=True):
            await self.keeper.aclose()


def _keepers_imports() -> str:
    """The keeper's Python is isolated, so it is told where our packages are."""
    if keeper.CAN_ADOPT:
        return ""
    specs = (find_spec(name) for name in ("leopold_driver", "psutil"))
    return os.pathsep.join(str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin)


def _account() -> dict[str, str]:
    """On macOS, USER selects Claude Code's login in the Keychain, and a scheduler may not have set it."""
    try:
        return {"USER": pwd.getpwuid(os.getuid()).pw_name}
    except KeyError:
        return {}
