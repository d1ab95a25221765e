"""What was said in a group and not to Leo, which it is shown when it is next addressed."""

from collections import deque
from contextlib import suppress
from pathlib import Path

import anyio

from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming import attachments
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.telegram import Message, TelegramError

MOST_LINES = 20
OLDEST_SECONDS = 3600
_MOST_CHARACTERS = 16_000
_MOST_FILES = 5
_FETCHING_SECONDS = 10.0


class Overheard:
    """Never stored, since those who said it did not say it to Leo."""

    def __init__(self) -> None:
        self._lines: deque[Message] = deque(maxlen=MOST_LINES)

    def add(self, message: Message) -> None:
        # An update comes again if the poll that would have confirmed it fails.
        if message not in self._lines:
            self._lines.append(message)

    def clear(self) -> None:
        self._lines.clear()

    def take(self, now: float) -> tuple[Message, ...]:
        """The latest lines, oldest first. Each is given once."""
        oldest = now - OLDEST_SECONDS
        lines = [line for line in self._lines if line.time >= oldest]
        while sum(len(line.text) for line in lines) > _MOST_CHARACTERS:
            del lines[0]
        self.clear()
        return tuple(lines)


async def with_files(hub: Hub, entry: Entry, audience: Audience) -> tuple[tuple[Message, Path | None], ...]:
    """The lines before this entry. Nobody has asked for their files, so a slow one is done without."""
    replied = entry.message.reply_to
    lines = [line for line in entry.overheard if not (replied and replied.id == line.id)]
    wanted = [line for line in reversed(lines) if line.kind in ("photo", "document")]
    files = {}
    with anyio.move_on_after(_FETCHING_SECONDS):
        for line in wanted[:_MOST_FILES]:
            if line.attachment:
                with suppress(TelegramError, OSError):
                    files[line.id] = await attachments.fetch(hub, entry, line.attachment, audience)
    return tuple((line, files.get(line.id)) for line in lines)
