"""Finding a chat by a one-time code, which only the person at this terminal has seen."""

import math
import re
import secrets
import time
from contextlib import suppress

import anyio

from leopold_driver.telegram import BotClient, Message, TelegramError, Update, parse_update
from leopold_driver.text import duration

# No 0, O, 1, I or L, which are misread when the code is typed on a phone.
_ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
_POLL_SECONDS = 25


class NoCode(TelegramError):
    """The time to send the code has passed."""


def new_code() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(8))


def answers_code(message: Message, code: str, *, private: bool) -> bool:
    """One word must be the code, so that no message can try many."""
    words = re.sub(r"^/\w+(@\w+)?", "", message.text.strip()).split()
    return message.private == private and [word.upper() for word in words] == [code]


async def wait_for_code(client: BotClient, code: str, *, private: bool, seconds: float) -> Message:
    """Every other message is dropped."""
    deadline, offset = time.monotonic() + seconds, None
    while True:
        left = max(0, deadline - time.monotonic())
        updates = await client.updates(offset, math.ceil(min(left, _POLL_SECONDS)))
        for update in updates:
            offset, message = update.id + 1, _message_in(update)
            if message and answers_code(message, code, private=private):
                # Unconfirmed, the code would later reach the agent as a message.
                with anyio.move_on_after(5), suppress(TelegramError):
                    await client.updates(offset)
                return message
        if time.monotonic() >= deadline:
            place = "in a private chat" if private else "from a group"
            raise NoCode(f"the code did not arrive {place} within {duration(seconds)}")


def _message_in(update: Update) -> Message | None:
    try:
        event = parse_update(update.raw)
    except ValueError:
        return None
    return event if isinstance(event, Message) else None
