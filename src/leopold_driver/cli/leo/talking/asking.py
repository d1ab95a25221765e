"""`leo ask`: one question, with whatever is piped in."""

import os
import select
import sys
from collections.abc import Callable

import anyio

from leopold_driver.cli.leo.talking.conversation import open_conversation
from leopold_driver.cli.terminal import say
from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Config

MOST_BYTES = 200_000
QUIET_SECONDS = 3.0
SILENT_SECONDS = 600.0
_LOOK_SECONDS = 0.02
_NO_PIPE = "If nothing is meant to be piped in, add `< /dev/null`."


async def ask(load: Callable[[], Config], words: str, *, is_new: bool) -> bool:
    # First, so that in `leo ask … | leo ask …` the one has let go of the conversation.
    material = await read_piped()
    if not words.strip():
        words, material = material, ""
    if not words.strip():
        raise UsageError('Say what to ask, as in: leo ask "What is on today?" Or run `leo talk`.')
    async with open_conversation(load, is_new=is_new) as conversation:
        return await conversation.answer(words.strip(), material)


async def read_piped() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    content = await _read_to_the_end(sys.stdin.fileno())
    if b"\0" in content:
        raise UsageError("What was piped in is not text. Name the file in your question instead.")
    text = content.decode("utf-8-sig", errors="replace")
    return text if text.strip() else ""


async def _read_to_the_end(descriptor: int) -> bytes:
    content = b""
    began = last_read = anyio.current_time()
    has_explained = False
    while True:
        if select.select([descriptor], [], [], 0)[0]:
            more = os.read(descriptor, MOST_BYTES)
            if not more:
                return content
            content, last_read = content + more, anyio.current_time()
        if len(content) > MOST_BYTES:
            raise UsageError(
                f"More than {MOST_BYTES // 1000} kB was piped in. Cut it, as with `tail -n 1000`, "
                "or name the file in your question."
            )
        now = anyio.current_time()
        if now - last_read > SILENT_SECONDS:
            raise UsageError(f"Standard input has been open and silent for too long. {_NO_PIPE}")
        if now - began > QUIET_SECONDS and not has_explained:
            has_explained = True
            say(f"Waiting for standard input to end. {_NO_PIPE}", "yellow", stderr=True)
        await anyio.sleep(_LOOK_SECONDS)
