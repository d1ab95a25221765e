"""The calls that Leo makes to the Bot API. Each is made once: retrying is the caller's choice."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from leopold_driver.telegram.answers import field, typed
from leopold_driver.telegram.errors import BadFormatting, Refused
from leopold_driver.telegram.updates import Update
from leopold_driver.telegram.values import (
    MAX_PRESS_ANSWER,
    MAX_UPLOAD,
    Address,
    Button,
    Chunk,
    Identity,
    units,
)

if TYPE_CHECKING:
    from leopold_driver.telegram.connection import Connection

_PUBLIC_API = "https://api.telegram.org"
_NO_PREVIEW = {"is_disabled": True}
_ROW_WIDTH = 30
_SHORTEST_IDLE_POLL = 1.0


class BotClient:
    """An async context manager; opening it calls nothing. A `str` is sent as plain text, never as markup."""

    _connection: "Connection"

    def __init__(
        self, token: str, api_url: str | None = None, saved: Mapping[str, str] | None = None
    ) -> None:
        """`saved` holds proxy variables, for where the process has none."""
        self._saved = saved or {}
        self._token = token.strip()
        self._api_url = api_url or _PUBLIC_API

    async def __aenter__(self) -> Self:
        from leopold_driver.telegram.connection import Connection

        self._connection = Connection(self._token, self._api_url, self._saved)
        return self

    async def __aexit__(self, *_: object) -> None:
        import anyio

        with anyio.move_on_after(5, shield=True):
            await self._connection.close()

    async def me(self) -> Identity:
        bot = await self._connection.call("getMe", {})
        bot_id = field(bot, "id", int)
        reads_groups = bot.get("can_read_all_group_messages", False)
        return Identity(str(bot_id), bot.get("username", ""), bot.get("first_name", ""), reads_groups)

    async def member_count(self, chat_id: str) -> int:
        """How many are in the group, the bot included."""
        return typed(await self._connection.call("getChatMemberCount", {"chat_id": chat_id}), int)

    async def is_member(self, chat_id: str, user_id: str) -> bool:
        member = await self._connection.call("getChatMember", {"chat_id": chat_id, "user_id": user_id})
        status = field(member, "status", str)
        if status == "restricted":
            return member.get("is_member") is True
        return status in ("creator", "administrator", "member")

    async def updates(self, offset: int | None = None, timeout: int = 0) -> list[Update]:
        """Confirm every update below `offset`, which Telegram then forgets, and wait for the next ones.

        Ids restart at random after a quiet week, so pass an offset only to confirm the batch just stored.
        """
        import anyio

        started = time.monotonic()
        # The kinds are named each time, since Telegram keeps whatever the bot's last program chose.
        fields = {"offset": offset, "timeout": timeout, "allowed_updates": ["message", "callback_query"]}
        found = await self._connection.call("getUpdates", fields, wait=timeout)
        updates = [Update(field(each, "update_id", int), json.dumps(each)) for each in typed(found, list)]
        if timeout and all(update.id < (offset or 0) for update in updates):
            # A server that neither waits nor has news would be asked hundreds of times a second.
            await anyio.sleep(max(0, started + _SHORTEST_IDLE_POLL - time.monotonic()))
        return updates

    async def send(
        self,
        address: Address,
        text: Chunk | str,
        *,
        buttons: Sequence[Button] = (),
        reply_to: int | None = None,
    ) -> int:
        """Send one message and return its id. Whatever must not be lost goes through the outbox instead."""
        reply = {"message_id": reply_to, "allow_sending_without_reply": True} if reply_to else None
        fields = {**_to(address), **_body(text, buttons), "reply_parameters": reply}
        return field(await self._connection.call("sendMessage", fields), "message_id", int)

    async def edit(
        self, address: Address, message_id: int, text: Chunk | str, *, buttons: Sequence[Button] = ()
    ) -> None:
        """Replace a message's text and its buttons."""
        try:
            await self._change("editMessageText", address, message_id, _body(text, buttons))
        except BadFormatting:
            if isinstance(text, str):
                raise
            await self.edit(address, message_id, text.text, buttons=buttons)

    async def remove_buttons(self, address: Address, message_id: int) -> None:
        await self._change("editMessageReplyMarkup", address, message_id, {})

    async def delete(self, address: Address, message_id: int) -> None:
        await self._change("deleteMessage", address, message_id, {})

    async def draft(self, address: Address, draft_id: int, text: Chunk | str) -> None:
        """Show a reply in the making for 30 s, in private chats only. `draft_id` is not zero."""
        await self._connection.call(
            "sendMessageDraft", {**_to(address), **_styled(text), "draft_id": draft_id}
        )

    async def typing(self, address: Address) -> None:
        """Lasts five seconds. Unlike a send, it needs thread 1 to show in a forum's General topic."""
        fields = {"chat_id": address.chat_id, "message_thread_id": address.thread_id, "action": "typing"}
        await self._connection.call("sendChatAction", fields)

    async def answer_press(self, press_id: str, text: str = "") -> None:
        """Stop the button's spinner. A press that is too old to answer has none left to stop."""
        if units(text) > MAX_PRESS_ANSWER:
            text = text.encode("utf-16-le")[: 2 * (MAX_PRESS_ANSWER - 1)].decode("utf-16-le", "ignore") + "…"
        try:
            await self._connection.call("answerCallbackQuery", {"callback_query_id": press_id, "text": text})
        except Refused as error:
            if "too old" not in str(error):
                raise

    async def set_commands(self, commands: Mapping[str, str]) -> None:
        """Fill the bot's menu: each name, without its slash, and what it does."""
        menu = [{"command": name, "description": text} for name, text in commands.items()]
        await self._connection.call("setMyCommands", {"commands": menu})

    async def download(self, file_id: str) -> bytes:
        """Telegram refuses a file over 20 MB."""
        return await self._connection.download(file_id)

    async def send_file(self, address: Address, name: str, content: bytes, caption: Chunk | str = "") -> int:
        """Send a document, which keeps its name and bytes as a photo would not, and return its id."""
        check_upload(name, len(content))
        styled = _styled(caption)
        fields = {**_to(address), "caption": styled["text"] or None, "caption_entities": styled["entities"]}
        return field(await self._connection.upload(fields, name, content), "message_id", int)

    async def _change(self, method: str, address: Address, message_id: int, fields: dict[str, Any]) -> None:
        try:
            await self._connection.call(
                method, {"chat_id": address.chat_id, "message_id": message_id, **fields}
            )
        except Refused as error:
            if "not modified" not in str(error):
                raise


def check_upload(name: str, size: int) -> None:
    if not size:
        raise Refused(f"{name} is empty, and Telegram takes no empty file")
    if size > MAX_UPLOAD:
        raise Refused(f"{name} is over the {MAX_UPLOAD >> 20} MB that a bot may send")


def _to(address: Address) -> dict[str, Any]:
    return {"chat_id": address.chat_id, "message_thread_id": address.topic}


def _body(text: Chunk | str, buttons: Sequence[Button]) -> dict[str, Any]:
    # For a preview Telegram fetches the link, and so would carry off whatever a misled model put in it.
    return {**_styled(text), "reply_markup": _keyboard(buttons), "link_preview_options": _NO_PREVIEW}


def _styled(text: Chunk | str) -> dict[str, Any]:
    chunk = Chunk(text) if isinstance(text, str) else text
    entities = [
        {
            "type": entity.kind,
            "offset": units(chunk.text[: entity.start]),
            "length": units(chunk.text[entity.start : entity.end]),
            **({"url": entity.url} if entity.url else {}),
            **({"language": entity.language} if entity.language else {}),
        }
        for entity in chunk.entities
    ]
    return {"text": chunk.text, "entities": entities or None}


def _keyboard(buttons: Sequence[Button]) -> dict[str, Any] | None:
    if not buttons:
        return None
    keys = [{"text": button.label, "callback_data": button.data} for button in buttons]
    # A phone shares a row's width evenly, and cuts off the labels that do not fit.
    one_row = len(keys) <= 4 and len(keys) * max(len(button.label) for button in buttons) <= _ROW_WIDTH
    return {"inline_keyboard": [keys] if one_row else [[key] for key in keys]}
