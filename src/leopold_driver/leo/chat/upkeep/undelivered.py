"""What Telegram would not take. Unless they are told, the owner sees only a Leo that does not answer."""

import time
from dataclasses import dataclass

from leopold_driver.leo import delivery
from leopold_driver.leo.assistant.host import SOURCE
from leopold_driver.leo.config import Config
from leopold_driver.telegram import Address, Outbox, Queued
from leopold_driver.text import fenced

FORBIDDEN_SECONDS = 180.0
# Well within the time for which the outbox knows a notice's key.
_RECENT_SECONDS = 7 * 86400
_NOTICE = "undelivered"


@dataclass(frozen=True)
class TurnedAway:
    refused: list[Queued]
    """For good, in the last week."""

    forbidden: list[Queued]
    """Waiting for a chat that the bot may not write to."""


def turned_away(config: Config) -> TurnedAway:
    found = [each for each in Outbox(config.database).turned_away() if each.source != _NOTICE]
    recently = time.time() - _RECENT_SECONDS
    return TurnedAway(
        [each for each in found if each.state == "refused" and each.time > recently],
        [each for each in found if each.state == "waiting"],
    )


def tell(config: Config, owner: Address) -> None:
    """Once for each. A task's report is left to `alarms.reroute_refused`."""
    found = turned_away(config)

    def notice(address: Address, about: Queued, news: str, kind: str) -> None:
        cause = Outbox(config.database).delivery(about.id).detail
        text = f"{news}\n\n{fenced(cause)}" if cause else news
        delivery.queue(config, address, text, source=_NOTICE, key=f"chat:{kind}:{about.id}")

    for each in (each for each in found.refused if each.source == SOURCE):
        what = f"the file `{each.file_name.replace('`', '')}`" if each.file_name else "one of my replies"
        place = "" if each.address == owner else f" in {_place(each.address)}"
        notice(owner, each, f"Telegram did not take {what}{place}, and I will not try it again.", "refused")
        if each.file_name and place:
            notice(each.address, each, f"I could not send {what} here.", "file-refused")

    oldest: dict[str, Queued] = {}
    for each in found.forbidden:
        if each.source not in config.tasks and each.address.chat_id != owner.chat_id:
            oldest.setdefault(each.address.chat_id, each)
    for each in oldest.values():
        if time.time() - each.time > FORBIDDEN_SECONDS:
            news = f"I may not write in {_place(each.address)}. My messages for it wait until I may."
            notice(owner, each, news, "forbidden")


def _place(address: Address) -> str:
    return f"chat {address.chat_id}" + (f", topic {address.topic}" if address.topic else "")
