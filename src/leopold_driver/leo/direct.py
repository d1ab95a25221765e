"""Sending without the outbox, for when the database that holds it cannot be written."""

import time
from collections.abc import Sequence
from dataclasses import replace

import anyio

from leopold_driver.telegram import Address, BotClient, Button, Migrated, TelegramError, parts, sending


async def send_directly(
    client: BotClient, address: Address, text: str, buttons: Sequence[Button] = ()
) -> bool:
    """False if Telegram took none of it. Once it has taken a part, the rest is tried until it goes."""
    entry = sending.Entry(0, address, tuple(parts.plan(text, with_file=False)))
    has_begun = False
    while entry.unsent and entry.state == "waiting":
        pause = entry.due - time.time()
        if pause > 0 and not has_begun:
            return False
        await anyio.sleep(max(pause, 0))
        part, *rest = entry.unsent
        try:
            await client.send(entry.address, part.chunk, buttons=() if rest else buttons)
        except TelegramError as error:
            if isinstance(error, Migrated) and error.chat_id != entry.address.chat_id:
                entry = replace(entry, address=replace(entry.address, chat_id=error.chat_id))
            else:
                entry = sending.after_failure(entry, error, time.time())
        else:
            entry, has_begun = sending.after_success(entry), True
    return has_begun
