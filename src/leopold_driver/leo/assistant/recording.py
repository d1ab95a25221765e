"""Putting what a turn changes in memory down to its chat."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

import anyio

from leopold_driver.leo.assistant.host import Host, in_thread
from leopold_driver.leo.memory.history import Author, recording
from leopold_driver.telegram import Address


@asynccontextmanager
async def recording_chat(host: Host, address: Address, *, is_private: bool) -> AsyncIterator[None]:
    author = Author("chat", address.chat_id or "terminal", is_private=is_private)
    stack = ExitStack()
    try:
        await host.patiently(lambda: stack.enter_context(recording(host.config, author)))
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await in_thread(stack.close)
