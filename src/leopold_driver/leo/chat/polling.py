"""The long poll. An update is confirmed only once it is stored, and no fault ends the listening."""

import time
from collections import deque
from collections.abc import Sequence
from datetime import date

import anyio

from leopold_driver.leo.assistant.host import in_thread, log
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.chat.incoming import authorization
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.routing import Router
from leopold_driver.leo.service import health
from leopold_driver.telegram import (
    Conflict,
    Message,
    Migration,
    Press,
    RetryLater,
    Update,
    parse_update,
)
from leopold_driver.text import fenced

POLL_SECONDS = 30
FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
# A lone conflict follows many a reconnection. Several close together mean a rival.
_CONFLICTS = 3
_CONFLICT_SECONDS = 600


async def listen(hub: Hub, router: Router) -> None:
    await router.resume()
    troubles = _Troubles(hub)
    offset, patience = None, 0
    while True:
        try:
            updates = await hub.client.updates(offset, patience)
            said = await _take(hub, updates) if updates else []
        except Exception as error:
            # With no offset nothing is confirmed: what was stored comes again, and is known by its key.
            offset, patience = None, 0
            await troubles.wait_out(error)
            continue
        offset, patience = max((update.id + 1 for update in updates), default=None), POLL_SECONDS
        for each in said:
            await router.route(each)
        await troubles.clear()


async def _take(hub: Hub, updates: Sequence[Update]) -> list[Entry | Message]:
    await hub.reload()
    await hub.identity()
    return await in_thread(_store, hub, updates)


def _store(hub: Hub, updates: Sequence[Update]) -> list[Entry | Message]:
    """What is new, in order. What others say in Leo's groups is not stored, and stays a bare message."""
    heard: list[tuple[Update, Message | Press]] = []
    overheard: list[Message] = []
    owners, current = authorization.owners(hub.bot), hub.outbox.current_chat
    own, shared = authorization.own_groups(hub.bot, current), authorization.task_groups(hub.config, current)
    events = [_parsed(update) for update in updates]
    for update, event in zip(updates, events, strict=True):
        match event:
            case Migration(old, new) if old in own | shared:
                hub.outbox.remember_migration(old, new)
                (own if old in own else shared).add(new)
            case Message(kind="service"):
                pass
            case Message() | Press() if authorization.is_heard(event, owners, own | shared):
                heard.append((update, event))
            case Message() | Press():
                sender = event.sender.id if event.sender else "an anonymous sender"
                why = "Leo answers only `chat_id` and `allow_from`, in the chats that leo.yaml names"
                log.info("Ignored %s in chat %s: %s.", sender, event.address.chat_id, why)
                if isinstance(event, Message) and event.address.chat_id in own | shared:
                    overheard.append(event)
    entries = hub.ledger.store(heard) if heard else []
    return sorted([*entries, *overheard], key=lambda each: events.index(_event_of(each)))


def _event_of(said: Entry | Message) -> Message | Press:
    return said.event if isinstance(said, Entry) else said


def _parsed(update: Update) -> Message | Press | Migration | None:
    try:
        return parse_update(update.raw)
    except ValueError as error:
        log.warning("Update %s is not in a form that Leo knows, and was skipped: %s", update.id, error)
        return None


class _Troubles:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._failures = 0
        self._why = ""
        self._conflicts: deque[float] = deque(maxlen=_CONFLICTS)

    async def wait_out(self, error: Exception) -> None:
        hub, why = self._hub, self._hub.explain(error)
        if why != self._why:
            log.warning("Leo cannot hear Telegram, and keeps trying: %s", why)
        pause = min(FIRST_PAUSE * 2 ** min(self._failures, 16), _LONGEST_PAUSE)
        self._failures, self._why = self._failures + 1, why
        with hub.surviving("Noting a failed poll"):
            await in_thread(health.note_trouble, hub.config, why)
            if isinstance(error, Conflict) and self._has_rival():
                await self._tell_of_rival(why)
        await anyio.sleep(max(pause, error.seconds) if isinstance(error, RetryLater) else pause)

    async def clear(self) -> None:
        hub = self._hub
        with hub.surviving("Noting a good poll"):
            if self._failures:
                log.info("Leo hears Telegram again.")
                self._failures, self._why = 0, ""
                await in_thread(hub.outbox.retry_now)
                hub.wake_sender()
            await in_thread(health.note_poll, hub.config)

    def _has_rival(self) -> bool:
        self._conflicts.append(now := time.monotonic())
        return len(self._conflicts) == _CONFLICTS and now - self._conflicts[0] < _CONFLICT_SECONDS

    async def _tell_of_rival(self, why: str) -> None:
        news = (
            f"I may miss what you write.\n\n{fenced(why)}\n\n"
            "Stop the other program that uses this bot's token, or delete the bot's webhook."
        )
        await self._hub.say(self._hub.owner, news, key=f"chat:conflict:{date.today()}")
