"""Putting a turn's messages and its answer in the archive. Each has a key, so a retry adds nothing."""

from collections.abc import Mapping

import msgspec

from leopold_driver.leo import archive
from leopold_driver.leo.archive import Said
from leopold_driver.leo.assistant.host import Host
from leopold_driver.leo.assistant.store import Memory
from leopold_driver.telegram import Address
from leopold_driver.text import encodable


async def keep(host: Host, messages: Mapping[str, Said]) -> None:
    for key, said in messages.items():
        with host.surviving("Archiving a message"):
            await host.patiently(archive.keep, host.config, said, key)


def pack_answer(address: Address, request_key: str | None, text: str, memory: Memory) -> bytes:
    """For `Memory.answer`."""
    key = f"answer:{address.chat_id}:{request_key or memory.active}"
    whole = encodable(text)
    said = Said(memory.active, address.chat_id, address.topic or 0, "leo", "", whole, memory.is_private)
    return msgspec.json.encode((said, key))


async def keep_answer(host: Host, packed: bytes) -> None:
    said, key = msgspec.json.decode(packed, type=tuple[Said, str])
    await keep(host, {key: said})
