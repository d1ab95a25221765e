"""Stray processes that a test can find again, and the two ways to confine a command."""

import secrets
import shutil
import subprocess

import anyio
import psutil
import pytest

_OWN_PIDS = ("--unshare-pid", "--proc", "/proc", "--die-with-parent")
BWRAP = ("bwrap", "--dev-bind", "/", "/", *_OWN_PIDS, "--cap-drop", "ALL", "--")
_WORKS = shutil.which("bwrap") and subprocess.run([*BWRAP, "true"], capture_output=True).returncode == 0
needs_bwrap = pytest.mark.skipif(not _WORKS, reason="bubblewrap does not work here")
either_wrapper = pytest.mark.parametrize(
    "wrapper", [pytest.param((), id="plain"), pytest.param(BWRAP, id="bwrap", marks=needs_bwrap)]
)


class Sleepers:
    """`sleep` commands, told from all others on the machine by their duration."""

    def __init__(self):
        self._seconds = f"100.{secrets.randbelow(10**9)}"
        self.one = f"sleep {self._seconds}"
        # The last leaves both the process group and the environment behind, which only Linux can follow.
        last = f"setsid env -i {self.one}" if psutil.LINUX else self.one
        self.three = f"nohup {self.one} >/dev/null 2>&1 & (env -i {self.one} &); ({last} &); true"

    def running(self):
        found = psutil.process_iter(["cmdline"])
        return [process for process in found if process.info["cmdline"] == ["sleep", self._seconds]]

    async def reach(self, count):
        await eventually(lambda: len(self.running()) == count)


async def eventually(condition):
    with anyio.fail_after(20):
        while not condition():
            await anyio.sleep(0.01)
