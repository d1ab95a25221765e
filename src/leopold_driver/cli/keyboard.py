"""Reading one answer, from a keyboard or from a pipe, in a way that can be cancelled."""

import os
import select
import signal
import stat
import sys

import anyio
from prompt_toolkit import PromptSession
from prompt_toolkit.history import DummyHistory, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from leopold_driver.errors import UsageError
from leopold_driver.person import PersonLeft
from leopold_driver.text import printable

_PROMPT = "> "
_ENDED = "The input ended before the question was answered."
_MAX_LINE_BYTES = 1_000_000


class Keyboard:
    """Line editing. Enter sends, Alt-Enter breaks the line, and a paste stays one answer."""

    def __init__(self) -> None:
        self._history = InMemoryHistory()
        self._typeahead = b""

    def hold_typeahead(self) -> None:
        """Lines typed before a question was shown must not answer it. They start the answer instead."""
        while select.select([sys.stdin], [], [], 0)[0] and (typed := os.read(sys.stdin.fileno(), 65536)):
            self._typeahead += typed

    async def read(self, *, secret: bool) -> str:
        output = create_output(always_prefer_tty=True)
        if isinstance(output, Vt100_Output):
            # Only menus need the cursor's position, and a terminal that does not give it earns a warning.
            output.enable_cpr = False
        editor: PromptSession[str] = PromptSession(
            [("bold ansicyan", _PROMPT)],
            prompt_continuation=" " * len(_PROMPT),
            multiline=True,
            is_password=secret,
            history=DummyHistory() if secret else self._history,
            key_bindings=_keys(),
            output=output,
        )
        begun, self._typeahead = self._typeahead.decode(errors="replace").strip(), b""
        try:
            typed = await editor.prompt_async(default=begun, handle_sigint=False, set_exception_handler=False)
        except EOFError:
            raise PersonLeft(_ENDED) from None
        return typed.encode(errors="replace").decode()


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def send(event: KeyPressEvent) -> None:
        event.current_buffer.validate_and_handle()

    @keys.add("escape", "enter")
    def break_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("c-c")
    def interrupt(event: KeyPressEvent) -> None:
        # A terminal in raw mode sends no signal of its own.
        os.kill(os.getpid(), signal.SIGINT)

    return keys


class Pipe:
    """One line is one answer. It is echoed, so that the output reads as a conversation."""

    def __init__(self) -> None:
        self._unread = b""

    def hold_typeahead(self) -> None:
        """All of a pipe is typed ahead, on purpose."""

    async def read(self, *, secret: bool) -> str:
        print(_PROMPT, end="", flush=True)
        line = ""
        try:
            line = await self._line()
        finally:
            print("" if secret else printable(line.strip()), flush=True)
        return line

    async def _line(self) -> str:
        while b"\n" not in self._unread and (more := await _read_some(sys.stdin.fileno())):
            self._unread += more
            if len(self._unread) > _MAX_LINE_BYTES:
                raise UsageError("A line of the input is longer than 1 MB. Give one answer to a line.")
        if not self._unread:
            raise PersonLeft(_ENDED)
        line, _, self._unread = self._unread.partition(b"\n")
        return line.decode("utf-8-sig", errors="replace")


async def _read_some(descriptor: int) -> bytes:
    mode = os.fstat(descriptor).st_mode
    # The event loop cannot watch a file, which never makes a reader wait.
    if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
        await anyio.wait_readable(descriptor)
    else:
        await anyio.lowlevel.checkpoint()
    return os.read(descriptor, 65536)
