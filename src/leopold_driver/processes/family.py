"""Who is who among the processes under a keeper."""

import os
from contextlib import suppress

import psutil

from leopold_driver.processes.keeper import CAN_ADOPT
from leopold_driver.processes.lineage import GONE, Lineage


class Family:
    """A program under a keeper. Every method reads the process table, so call them off the event loop."""

    def __init__(self, keeper: int, program: str) -> None:
        self._keeper = psutil.Process(keeper)
        # A wrapper may stand between the two, and inside its namespace the program reports another pid.
        self._head = next(
            (child for child in self._keeper.children(recursive=True) if _runs(child, program)), self._keeper
        )
        self._line = {self._head, *self._head.parents()}
        self._lineage = None
        if not CAN_ADOPT:
            self._lineage = Lineage(keeper)
            self._lineage.follow(self._head.pid)

    def ask_to_exit(self) -> None:
        with suppress(*GONE):
            self._head.terminate()

    def strays(self) -> list[psutil.Process]:
        """Those that the program has lost track of, as it does with `nohup server &`."""
        try:
            session = os.getsid(self._head.pid)
            # One look at the process table is enough for the usual case.
            if not any(_is_stray(process, session) for process in self._everyone()):
                return []
            attached = {*self._line, *self._head.children(recursive=True)}
            everyone = self._everyone()
            attached.update(self._head.children(recursive=True))  # Those born between the two looks.
        except GONE:
            return []
        return [process for process in everyone if process not in attached and _is_stray(process, session)]

    def has_children(self) -> bool:
        """Whether anything but the program and its wrappers is under the keeper."""
        try:
            others = set(self._everyone()) - self._line
            return any(process.status() != psutil.STATUS_ZOMBIE for process in others)
        except GONE:
            return True

    def kill_strays(self) -> bool:
        """Returns whether the program still has children."""
        if not self.has_children():
            return False
        # One may have forked just before it died.
        killed: set[psutil.Process] = set()
        while fresh := set(self.strays()) - killed:
            for process in fresh:
                with suppress(*GONE):
                    process.kill()
            killed |= fresh
        return self.has_children()

    def _everyone(self) -> list[psutil.Process]:
        if self._lineage:
            return self._lineage.living()
        return self._keeper.children(recursive=True)


def _runs(process: psutil.Process, program: str) -> bool:
    try:
        return process.cmdline()[:1] == [program]
    except GONE:
        return False


def _is_stray(process: psutil.Process, session: int) -> bool:
    """Shell commands get sessions of their own, so an orphan in the program's is one of its servers'."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE and os.getsid(process.pid) != session
    except GONE:
        return False
