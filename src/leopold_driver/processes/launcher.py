"""Starting commands whose output is gathered, if need be under a keeper that is ready beforehand."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from leopold_driver.processes.confinement import Confinement
from leopold_driver.processes.tree import ProcessTree, Stream


@dataclass(frozen=True)
class Launched:
    """A keeper, and the pipe that takes its stdout and stderr."""

    tree: ProcessTree
    reader: int
    _writer: int

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        cwd: str | Path,
        confinement: Confinement,
        stdin: Stream = subprocess.DEVNULL,
    ) -> Self:
        # With a pipe of asyncio's, waiting for the process would also wait for whoever else holds the pipe.
        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        try:
            tree = await ProcessTree.start(
                argv, cwd=cwd, confinement=confinement, stdin=stdin, stdout=writer, stderr=subprocess.STDOUT
            )
        except BaseException:
            os.close(reader)
            os.close(writer)
            raise
        return cls(tree, reader, writer)

    async def aclose(self) -> None:
        try:
            await self.tree.aclose()
        finally:
            os.close(self.reader)
            os.close(self._writer)


class Launcher:
    """Has a keeper ready for the next command, since one takes longer to start than a quick check to run.

    The wrapper starts only with its command, so its mounts are never stale.
    """

    def __init__(self) -> None:
        self._spare: Launched | None = None
        self._spares_setting: object = None

    async def start(self, argv: Sequence[str], cwd: str | Path, confinement: Confinement) -> Launched:
        spare, self._spare = self._spare, None
        fits = self._spares_setting == _setting(cwd, confinement)
        if spare and fits and spare.tree.run([*confinement.wrapper, *argv], cwd):
            return spare
        if spare:
            await spare.aclose()
        return await Launched.start(argv, cwd, confinement)

    async def get_ready(self, cwd: str | Path, confinement: Confinement) -> None:
        if self._spare:
            return
        # The command that finds no spare will meet the same error, and report it.
        with suppress(OSError):
            spare = await Launched.start((), cwd, replace(confinement, wrapper=()))
            other, self._spare, self._spares_setting = self._spare, spare, _setting(cwd, confinement)
            if other:
                await other.aclose()

    async def aclose(self) -> None:
        spare, self._spare = self._spare, None
        if spare:
            await spare.aclose()


def _setting(cwd: str | Path, confinement: Confinement) -> object:
    """All that a keeper is given when it starts."""
    return os.path.abspath(cwd), confinement.environment(os.environ)
