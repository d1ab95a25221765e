"""Questions with buttons under them, and the presses that answer them."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import anyio

from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.assistant.place import PATIENCE, question_in_words
from leopold_driver.leo.chat.hub import Hub
from leopold_driver.leo.permissions.audience import audience_of, is_owner, owner_of
from leopold_driver.session import Question
from leopold_driver.telegram import Address, Button, Message, Press, TelegramError, User
from leopold_driver.text import fenced, one_line, printable

_LONGEST_LABEL = 60
_PRESS_A_BUTTON = (
    "Press one of the buttons above to answer that. Your message is queued until this turn ends."
)
_ASKED_ELSEWHERE = "That needs the owner's approval, so I have asked them in their own chat."
_NO_OWNER = (
    "That needs the owner's approval, and leo.yaml does not say who the owner is. "
    "Set `telegram.chat_id` to their user id, and give a group as `group_id`."
)


@dataclass
class _Open:
    address: Address
    labels: Sequence[str]
    multiple: bool
    takes_text: bool
    is_approval: bool = False
    chosen: list[str] = field(default_factory=list)
    answer: str | None = None
    answerers: set[User | None] = field(default_factory=set)
    pointed_to: bool = False
    pressed_in: int | None = None
    """The message, which a press can name before the outbox has saved its id."""


class Questions:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._open: dict[str, _Open] = {}

    async def choose(self, address: Address, text: str, labels: Sequence[str], asker: str = "") -> str | None:
        """The label that the owner pressed, or None if none was in time.

        If others can read at `address`, the owner is asked in their own chat, and told that `asker` wants it.
        """
        hub = self._hub
        owner = owner_of(hub.config)
        if owner is None:
            await hub.say(address, _NO_OWNER)
            return None
        audience = await audience_of(hub.config, address.chat_id, hub.client)
        if not audience.is_private:
            await hub.say(address, _ASKED_ELSEWHERE)
            who = fenced(printable(one_line(f"chat {address.chat_id}: {asker or 'anyone in it'}", 300)))
            text = f"Asked from\n\n{who}\n\nThe result can be read by {audience.readers}.\n\n{text}"
            address = Address(owner)
        asked = _Open(address, labels, multiple=False, takes_text=False, is_approval=True)
        return await self._ask(text, asked)

    async def relay(self, address: Address, question: Question) -> str | None:
        """One of the agent's own questions. It may be answered in words too, and by others."""
        how = "Press each that applies and then Done" if question.multiple else "Press one"
        text = f"{question_in_words(question)}\n\n_{how}, or write your answer._"
        labels = [option.label for option in question.options]
        asked = _Open(address, labels, question.multiple, takes_text=True)
        answer = await self._ask(text, asked)
        ids = {user.id if user else "unknown" for user in asked.answerers}
        others = sorted(each for each in ids if not is_owner(self._hub.config, each))
        if answer and others:
            return f"[From Telegram user {', '.join(others)}, not the owner] {answer}"
        return answer

    def awaits_text(self, address: Address) -> bool:
        return self._open_to_text(address) is not None

    def take_text(self, message: Message) -> bool:
        """Whether a question was waiting for these words."""
        asked = self._open_to_text(message.address)
        if asked is None:
            return False
        asked.answer = message.text
        asked.answerers.add(message.sender)
        self._hub.watch.notify()
        return True

    def _open_to_text(self, address: Address) -> _Open | None:
        for asked in self._open.values():
            if asked.address == address and asked.takes_text and asked.answer is None:
                return asked
        return None

    def point_to_buttons(self, address: Address) -> None:
        """Once for each question, since a typed "yes" allows nothing."""
        for asked in self._open.values():
            if asked.address == address and asked.answer is None and not asked.pointed_to:
                asked.pointed_to = True
                self._hub.start("Pointing to the buttons", partial(self._hub.say, address, _PRESS_A_BUTTON))

    def press(self, press: Press) -> str:
        """What to flash on the screen of whoever pressed."""
        name, _, place = press.data.partition(" ")
        asked = self._open.get(name)
        if asked is None or asked.answer is not None:
            self._hub.start("Removing buttons", partial(self._disarm, press.address, press.message_id))
            return "That question is no longer open."
        if asked.is_approval and not is_owner(self._hub.config, press.sender.id):
            return "Only the owner can answer that."
        asked.pressed_in = press.message_id
        asked.answerers.add(press.sender)
        label = dict(zip(map(str, range(len(asked.labels))), asked.labels, strict=True)).get(place)
        if label in asked.chosen:
            asked.chosen.remove(label)
        elif label is not None:
            asked.chosen.append(label)
        chosen = ", ".join(asked.chosen) or "None of these"
        if label is None or not asked.multiple:
            asked.answer = chosen
            self._hub.watch.notify()
        return chosen

    async def _ask(self, text: str, asked: _Open) -> str | None:
        hub = self._hub
        # Never used twice, so a button from before a restart cannot approve some other call.
        name = f"q:{secrets.token_hex(8)}"
        labels = [*asked.labels, *["Done"] * asked.multiple]
        buttons = [
            Button(one_line(label, _LONGEST_LABEL) or "(blank)", f"{name} {place}")
            for place, label in enumerate(labels)
        ]
        self._open[name] = asked
        try:
            queued = await hub.say(asked.address, text, buttons=buttons)
            try:
                with anyio.move_on_after(PATIENCE):
                    await hub.watch.until(lambda: asked.answer is not None)
            finally:
                hub.start("Removing buttons", partial(self._close, asked, queued))
        finally:
            del self._open[name]
        return asked.answer

    async def _close(self, asked: _Open, queued: int) -> None:
        delivery = await in_thread(self._hub.outbox.delivery, queued)
        for message_id in [asked.pressed_in] if asked.pressed_in else delivery.message_ids[-1:]:
            await self._disarm(asked.address, message_id)

    async def _disarm(self, address: Address, message_id: int) -> None:
        with suppress(TelegramError):
            await self._hub.client.remove_buttons(address, message_id)
