"""Claude Code's process. It needs nothing of the SDK, so it can start up while that is imported."""

import os
import subprocess
import tempfile
import uuid
from contextlib import ExitStack

from leopold_driver.processes.tree import ProcessTree
from leopold_driver.session import binary, launch
from leopold_driver.session.options import SessionOptions

_STDERR_TAIL_BYTES = 2000


class ClaudeProcess:
    def __init__(self, options: SessionOptions) -> None:
        self._options = options
        self._files = ExitStack()
        self.session_id = options.resume or str(uuid.uuid4())
        self.program = binary.find_binary()
        self.tree: ProcessTree | None = None
        self.failure: Exception | None = None
        """Why there is no `tree`, for the first turn to tell."""

    async def start(self) -> None:
        argv = [self.program, *launch.arguments(self._options, self.session_id)]
        try:
            self._stderr = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            self.tree = await ProcessTree.start(
                argv,
                cwd=self._options.cwd,
                confinement=self._options.confinement,
                inherited=launch.environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._stderr,
            )
        except (OSError, ValueError) as error:
            self.failure = error

    def last_words(self) -> str:
        stderr = self._stderr.fileno()
        start = max(0, os.fstat(stderr).st_size - _STDERR_TAIL_BYTES)
        return os.pread(stderr, _STDERR_TAIL_BYTES, start).decode(errors="replace").strip()

    async def aclose(self) -> None:
        with self._files:
            if self.tree:
                await self.tree.aclose()
