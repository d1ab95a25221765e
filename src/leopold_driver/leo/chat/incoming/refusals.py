"""What is said of an update that gets no turn."""

from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.telegram import Message
from leopold_driver.text import fenced, one_line

MOST_DEATHS = 3
_UNREADABLE = {
    **dict.fromkeys(("video", "animation"), "watch videos"),
    "sticker": "see stickers",
}


def unreadable(kind: str) -> str:
    what = _UNREADABLE.get(kind, "read that kind of message")
    return f"I cannot {what}. Send text, a voice note, a photo or a document."


def given_up(entry: Entry) -> str:
    what = (entry.event.text or entry.event.kind) if isinstance(entry.event, Message) else "a button"
    return (
        f"I was cut off {entry.tries} times while working on this, so I have set it aside. "
        f"Part of it may have been done.\n\n{fenced(one_line(what, 200))}"
    )
