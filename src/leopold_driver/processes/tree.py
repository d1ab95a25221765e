"""A command under its keeper, with everything that it starts."""

import marshal
import os
import pwd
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
    def __init__(self, process: Process, lifeline: IO[bytes]) -> None:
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

        With no `argv` and no wrapper, the keeper waits for `run`.
        """
        reader, writer = os.pipe()
        lifeline = os.fdopen(writer, "wb")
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
            os.close(reader)
        return cls(process, lifeline)

    def run(self, argv: Sequence[str], cwd: str | Path) -> bool:
        """Give a waiting keeper its command. If this is False, it has not begun it and never will."""
        if any("\0" in word for word in argv) or not os.path.isdir(cwd):
            return False
        order = marshal.dumps((os.path.abspath(cwd), list(argv)))
        message = len(order).to_bytes(keeper.SIZE_BYTES) + order
        os.set_blocking(self._lifeline.fileno(), False)
        try:
            if os.write(self._lifeline.fileno(), message) == len(message):
                return True
        except OSError:
            pass  # It has died.
        # Any further byte could complete a message that the pipe has cut short.
        self._lifeline.close()
        return False

    def kill(self) -> None:
        """Have the keeper kill everything, without waiting for it."""
        with suppress(OSError, ValueError), self._lifeline:
            self._lifeline.write(b".")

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
