"""A keeper's descendants on a system that hands orphans to init, as macOS does.

No one sign finds them all: an orphan has left the tree, each Bash call has a session of its own, and macOS
hides the environment of Apple's programs. So processes are noted while they live, by all three.
"""

import os
import select
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil

GONE = (psutil.Error, ProcessLookupError, PermissionError)
_LOOK_SECONDS = 0.1
_DYING_SECONDS = 0.5

MARKER_PREFIX = "LEOPOLD_KEEPER_"


class Lineage:
    def __init__(self, keeper: int) -> None:
        self._keeper = psutil.Process(keeper)
        self._born = self._keeper.create_time()
        # Each keeper has a variable of its own, so that nested keepers do not hide processes from outer ones.
        self.marker = {f"{MARKER_PREFIX}{keeper}": str(self._born)}
        # With each, the session that it was first seen in.
        self._members = {self._keeper: keeper}
        self._sessions = {keeper}
        self._strangers: set[int] = set()
        self._looking = threading.Lock()

    def follow(self, program: int) -> None:
        """Keep looking, in a thread, for as long as the keeper lives."""
        pause = _pause_until_fork(program)

        def keep_looking() -> None:
            while self._keeper.is_running():
                self.living()
                pause()

        threading.Thread(target=keep_looking, daemon=True).start()

    def living(self) -> list[psutil.Process]:
        """All that descend from the keeper, as of now."""
        with self._looking:
            self._look()
            return [process for process in self._members if process != self._keeper and _lives(process)]

    def kill(self) -> None:
        """Go round again until none is left, since one may have forked just before it died."""
        deadline = time.monotonic() + _DYING_SECONDS
        while left := self.living():
            for process in left:
                with suppress(*GONE):
                    process.kill()
            if time.monotonic() > deadline:
                return
            time.sleep(0.005)

    def _look(self) -> None:
        self._members = {process: first for process, first in self._members.items() if process.is_running()}
        others = set(psutil.pids()) - {process.pid for process in self._members}
        # A number is not given out again while its session lasts, so these sessions have ended.
        self._sessions -= others
        fresh = others - self._strangers
        # A child may come up before its parent.
        while admitted := {pid for pid in fresh if self._admit(pid)}:
            fresh -= admitted
        pids = {process.pid for process in self._members}
        self._strangers = others - pids
        # Any of them may yet start a session, which would have its number.
        self._sessions = pids | self._sessions.intersection(self._members.values())

    def _admit(self, pid: int) -> bool:
        try:
            process = psutil.Process(pid)
            if process.create_time() < self._born:
                return False
            session = os.getsid(pid)
            is_child = process.ppid() in {member.pid for member in self._members}
            if not (is_child or session in self._sessions or self._is_marked(process)):
                return False
        except (psutil.Error, OSError):
            return False
        self._members[process] = session
        self._sessions.add(pid)
        return True

    def _is_marked(self, process: psutil.Process) -> bool:
        return self.marker.items() <= process.environ().items()


def _lives(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except GONE:
        return False


def _pause_until_fork(program: int) -> Callable[[], object]:
    """A pause that ends early when the program starts a child, since a Bash call may be over in a moment."""
    if sys.platform == "darwin":
        flags = select.KQ_EV_ADD | select.KQ_EV_CLEAR
        with suppress(OSError):
            queue = select.kqueue()
            queue.control([select.kevent(program, select.KQ_FILTER_PROC, flags, select.KQ_NOTE_FORK)], 0)
            return partial(queue.control, None, 1, _LOOK_SECONDS)
    return partial(time.sleep, _LOOK_SECONDS)
