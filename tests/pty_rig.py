"""A command on a pseudo-terminal, typed into as a person would."""

import os
import pty
import re
import select
import termios
import time
from contextlib import suppress

from fork_rig import Forked

CTRL_C, CTRL_D, LEFT, BACKSPACE, ALT_ENTER = "\x03", "\x04", "\x1b[D", "\x7f", "\x1b\r"

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|\r")
_EDITOR_READY = b"\x1b[?2004h"


class Pty:
    """Use it in a `with`. Each `expect` goes on from where the last one matched."""

    def __init__(self, *command, cwd=".", columns=200):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (50, columns))
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = Forked(
            command, cwd=cwd, env=inherited | {"TERM": "xterm"}, streams=[slave] * 3, takes_terminal=True
        )
        os.close(slave)
        self.raw = b""
        self._matched = 0
        self._editors_used = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def text(self):
        """All that was printed, without colours and cursor moves."""
        return _ESCAPES.sub("", self.raw.decode(errors="replace"))

    def expect(self, words):
        pattern = re.compile(r"\s+".join(map(re.escape, words.split())))
        self._matched = self._until(lambda: pattern.search(self.text, self._matched), repr(words)).end()

    def press(self, keys):
        """Send keys now, whether or not anything is being asked."""
        os.write(self._master, keys.encode())

    def type(self, keys):
        """Wait for the next question's line editor, then send keys."""
        self._until(lambda: self.raw.count(_EDITOR_READY) > self._editors_used, "a prompt")
        self._editors_used += 1
        self.press(keys)

    def answer(self, question, reply):
        self.expect(question)
        self.type(reply + "\r")

    def finish(self):
        """The exit code, once the command has ended."""
        deadline = time.monotonic() + 60
        while self._read(deadline, "the end"):
            pass
        return self.process.wait(60)

    def _until(self, condition, what):
        deadline = time.monotonic() + 60
        while not (found := condition()):
            assert self._read(deadline, what), f"it ended before {what}:\n{self.text}"
        return found

    def _read(self, deadline, what):
        left = deadline - time.monotonic()
        assert left > 0 and select.select([self._master], [], [], left)[0], f"never saw {what}:\n{self.text}"  # noqa: PT018
        # Linux reports the end of a terminal as an error.
        with suppress(OSError):
            self.raw += (more := os.read(self._master, 65536))
            return more
        return b""


def pasted(text):
    return f"\x1b[200~{text.replace(chr(10), chr(13))}\x1b[201~"
