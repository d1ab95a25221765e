"""The SDK's transport to a Claude Code that runs under a keeper.

The SDK's own transport cannot drop a variable, shares our process group and takes seconds to close.
"""

import json
from abc import abstractmethod
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import anyio
import psutil
from anyio.streams.buffered import BufferedByteReceiveStream
from claude_agent_sdk import Transport

from leopold_driver.processes.family import Family
from leopold_driver.processes.tree import ProcessTree
from leopold_driver.session.ending import Frame
from leopold_driver.session.process import ClaudeProcess
from leopold_driver.session.watch import Watch

_MAX_MESSAGE_BYTES = 256 << 20
_EXIT_SECONDS = 0.5
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class Wire(Transport):
    """The pipes of a process that has been started. What is said over them is in `control`."""

    def __init__(self, process: ClaudeProcess, watch: Watch) -> None:
        self._process = process
        self._watch = watch
        self._tree = process.tree
        self._writing = anyio.Lock()
        self._killed = False
        self.family: Family | None = None
        self.ended: str | None = None
        """Why the process is gone."""

    @property
    def alive(self) -> bool:
        return self.ended is None

    async def connect(self) -> None:
        if self._process.failure:
            raise self._process.failure

    async def find_family(self) -> None:
        if self._tree:
            with suppress(psutil.Error):
                self.family = await anyio.to_thread.run_sync(
                    Family, self._tree.keeper.pid, self._process.program
                )

    def descendants(self) -> list[psutil.Process]:
        if self._tree:
            with suppress(psutil.Error):
                return psutil.Process(self._tree.keeper.pid).children(recursive=True)
        return []

    def is_ready(self) -> bool:
        return self._tree is not None and self.alive

    async def write(self, data: str) -> None:
        """A process that cannot be written to is about to be reported by the reader, with its reason."""
        if self._tree and self._tree.keeper.stdin:
            with suppress(*_CLOSED):
                async with self._writing:
                    await self._tree.keeper.stdin.send(data.encode())

    async def read_messages(self) -> AsyncIterator[dict[str, Any]]:
        assert self._tree is not None
        assert self._tree.keeper.stdout is not None
        lines = BufferedByteReceiveStream(self._tree.keeper.stdout)
        try:
            while True:
                frame = _parse(await lines.receive_until(b"\n", _MAX_MESSAGE_BYTES))
                is_the_sdks = self.route(frame)
                self._watch.notify()
                if is_the_sdks:
                    yield frame
        except (anyio.IncompleteRead, *_CLOSED):
            self.end(await self._last_words(self._tree))
        except anyio.DelimiterNotFound:
            self.end(f"it sent a message of over {_MAX_MESSAGE_BYTES >> 20} MiB")
        except Exception as error:
            self.end(f"it sent a message that could not be read: {error!r}")

    @abstractmethod
    def route(self, frame: Frame) -> bool:
        """Take a frame that is ours, or say that it is the SDK's."""

    async def _last_words(self, tree: ProcessTree) -> str:
        with anyio.move_on_after(_EXIT_SECONDS):
            await tree.keeper.wait()
        said = self._process.last_words()
        return f"it exited with code {tree.keeper.returncode}{f': {said}' if said else ''}"

    def end(self, reason: str) -> None:
        """Kill the process and all that it started."""
        self.ended, self._killed = self.ended or reason, True
        if self._tree:
            self._tree.kill()
        self._watch.notify()

    async def end_input(self) -> None:
        """Ask the process to exit, which lets it write out the end of its transcript."""
        if self._tree and self.family and not self.ended:
            self.ended = "the session was closed"
            self._watch.notify()
            self.family.ask_to_exit()
            with anyio.move_on_after(_EXIT_SECONDS):
                await self._tree.keeper.wait()

    async def close(self) -> None:
        self.end("the session was closed")
        await self._process.aclose()


def _parse(line: bytes) -> dict[str, Any]:
    """A wrapper or a plugin may print lines of its own, which mean nothing to us."""
    try:
        frame = json.loads(line)
    except ValueError:
        return {}
    return frame if isinstance(frame, dict) else {}
