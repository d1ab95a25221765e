"""The messages that wait in one conversation, and which of them make a turn."""

from dataclasses import replace
from itertools import takewhile

import anyio

from leopold_driver.leo.chat.incoming import refusals
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.telegram import Message
from leopold_driver.telegram.values import MAX_TEXT, units

SEQUEL_SECONDS = 1.5
_LARGEST_BATCH = 50


class Backlog:
    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._resets: dict[int, str] = {}
        """Which of them are /new, each with the words that follow it."""

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)

    def __contains__(self, entry: Entry) -> bool:
        return entry in self._entries

    def remove(self, entry: Entry) -> None:
        self._entries.remove(entry)

    def add_reset(self, command: Entry, words: str) -> None:
        self._resets[command.number] = words
        self._entries.append(command)

    def drop_messages(self) -> list[Entry]:
        """A /new stays, but not its words."""
        dropped = [entry for entry in self._entries if entry.number not in self._resets]
        self._entries = [entry for entry in self._entries if entry.number in self._resets]
        self._resets = dict.fromkeys(self._resets, "")
        return dropped

    def take_reset(self) -> tuple[Entry, bool] | None:
        """The /new that is first in line, and whether it has words, which then stay there as a message."""
        if not self._entries or self._entries[0].number not in self._resets:
            return None
        command = self._entries.pop(0)
        words = self._resets.pop(command.number)
        if words:
            self._entries.insert(0, replace(command, event=replace(command.message, text=words)))
        return command, bool(words)

    def take_batch(self) -> list[Entry]:
        entries = self._entries
        plain = takewhile(lambda each: each.number not in self._resets and not is_suspect(each), entries)
        alone = [entry for entry in entries[:1] if is_suspect(entry) and entry.number not in self._resets]
        batch = alone or list(plain)[:_LARGEST_BATCH]
        del entries[: len(batch)]
        return batch

    async def let_sequels_arrive(self) -> None:
        """Each picture of an album, and each piece of a long paste, comes as a message of its own."""
        awaited = None
        while self._entries and self._entries[-1] is not awaited:
            awaited = self._entries[-1]
            if awaited.message.album or may_be_cut(awaited.message):
                await anyio.sleep(SEQUEL_SECONDS)


def may_be_cut(message: Message) -> bool:
    """Telegram's apps look for a break between paragraphs as far back as half of the limit."""
    return message.kind == "text" and units(message.text) >= MAX_TEXT // 2 - 1


def is_suspect(entry: Entry) -> bool:
    return entry.tries >= refusals.MOST_DEATHS - 1
