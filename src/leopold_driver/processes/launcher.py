"""One keeper for command after command, since one takes longer to start than a quick check to run."""

import os
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

from leopold_driver.processes.confinement import Confinement
from leopold_driver.processes.tree import ProcessTree


class Running:
    def __init__(self, tree: ProcessTree) -> None:
        self.tree = tree
        self.keeper_is_free = False

    async def wait(self) -> int:
        """The exit code, once all that the command started is dead."""
        code = await self.tree.answer()
        if code is None:
            return await self.tree.keeper.wait()
        self.keeper_is_free = True
        return code


class Launcher:
    """The wrapper starts anew with each command, so its mounts are never stale."""

    def __init__(self) -> None:
        self._free: ProcessTree | None = None
        # All that the free keeper was given when it started.
        self._setting: object = None

    @asynccontextmanager
    async def launch(
        self, argv: Sequence[str], cwd: str | Path, confinement: Confinement, source: int, output: int
    ) -> AsyncIterator[Running]:
        """Leaving ends the command, and all that it started."""
        setting = os.path.abspath(cwd), confinement.environment(os.environ)
        command = [*confinement.wrapper, *argv]
        tree, self._free = self._free, None
        running = None
        try:
            if tree and setting == self._setting:
                # It may have been killed while it waited.
                with suppress(OSError):
                    await tree.order(command, cwd, source, output)
                    running = Running(tree)
            if running is None:
                if tree:
                    await tree.aclose()
                tree = await _start_keeper(cwd, confinement)
                await tree.order(command, cwd, source, output)
                running = Running(tree)
            yield running
        finally:
            if running and running.keeper_is_free and self._free is None:
                self._free, self._setting = tree, setting
            elif tree:
                await tree.aclose()

    async def aclose(self) -> None:
        tree, self._free = self._free, None
        if tree:
            await tree.aclose()


async def _start_keeper(cwd: str | Path, confinement: Confinement) -> ProcessTree:
    nowhere = subprocess.DEVNULL
    return await ProcessTree.start(
        (),
        cwd=cwd,
        confinement=replace(confinement, wrapper=()),
        stdin=nowhere,
        stdout=nowhere,
        stderr=nowhere,
    )
