"""The methods and limits of the Bot API, as the fake in fake_telegram.py enforces them."""

import itertools
import re
import threading
import time
from dataclasses import dataclass, field

MB = 1024 * 1024
TOKEN = "123456789:made-up-token-for-the-fake-Bot-API_0"
BOT = {"id": 123456789, "is_bot": True, "first_name": "Leo", "username": "leo_test_bot"}
ENTITY_KINDS = {
    "bold",
    "italic",
    "underline",
    "strikethrough",
    "spoiler",
    "code",
    "pre",
    "text_link",
    "blockquote",
}


class ApiError(Exception):
    def __init__(self, description, status=400, **parameters):
        prefix = {400: "Bad Request: ", 403: "Forbidden: ", 409: "Conflict: "}.get(status, "")
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": prefix + description}
        if parameters:
            self.body["parameters"] = parameters


class Dropped(Exception):
    """The connection closes with no answer."""


@dataclass
class Sent:
    """A message from the bot as it now stands. For a file, `text` is the caption."""

    message_id: int
    chat_id: str
    thread_id: int | None
    text: str
    entities: list
    buttons: dict
    reply_to: int | None = None
    file_name: str | None = None
    content: bytes | None = None
    earlier_texts: list = field(default_factory=list)

    def styled(self, kind):
        """The pieces of the text that have this kind of entity."""
        data = self.text.encode("utf-16-le")
        spans = [(each["offset"], each["length"]) for each in self.entities if each["type"] == kind]
        return [data[2 * start : 2 * (start + length)].decode("utf-16-le") for start, length in spans]


def require(condition, description):
    if not condition:
        raise ApiError(description)


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def check_text(text, entities, limit=4096, too_long="message is too long"):
    require(len(text.encode()) <= 32768 and utf16(text) <= limit, too_long)
    # Telegram ignores the entities after the hundredth. A refusal makes that loss visible.
    require(len(entities) <= 100, "too many entities")
    require(sum(len(each.get("url", "").encode()) for each in entities) <= 9500, "ENTITIES_TOO_LONG")
    edges = set(itertools.accumulate(map(utf16, text), initial=0)) if entities else ()
    for each in entities:
        start, end = each["offset"], each["offset"] + each["length"]
        require(each["type"] in ENTITY_KINDS, "can't parse entities: unsupported type")
        require(start < end and start in edges and end in edges, "can't parse entities: wrong bounds")
        if each["type"] == "text_link":
            url = each.get("url", "")
            require(re.match(r"(?i)https?://[^/\s]+\.[^/\s]|tg://", url), f"entity URL '{url}' is invalid")


def read_buttons(fields):
    keys = [key for row in fields.get("reply_markup", {}).get("inline_keyboard", []) for key in row]
    for key in keys:
        require(key["text"].strip(), "text buttons are unallowed in the inline keyboard")
        require(1 <= len(key.get("callback_data", "").encode()) <= 64, "BUTTON_DATA_INVALID")
    return {key["text"]: key["callback_data"] for key in keys}


class BotApi:
    """The methods, each named as Telegram names it. They run with `changed` held."""

    token = TOKEN
    chat_id = "4242"
    group_id = "-1001234567890"
    stranger_id = "6660"

    def __init__(self):
        self.changed = threading.Condition()
        self.chats = {self.chat_id: set(), self.stranger_id: set(), self.group_id: {3, 5, 7, 9, 11}}
        """Each chat that the bot knows, and its topics."""
        self.members = {}
        """The people in each group, by id. One that is not listed holds the owner alone, beside the bot."""
        self.blocked = set()
        self.migrated = {}
        self.webhook = ""
        self.reads_groups = True
        self.sent, self.drafts, self.typing, self.answers, self.commands = [], [], [], [], {}
        self.pending = []
        """The updates that no poll has confirmed."""
        self.allowed_updates = []
        self.polling = 0
        self.files = {}
        self._open_presses = set()
        self._poller = None
        self._ids = itertools.count(100)

    def getMe(self, fields):
        return {**BOT, "can_join_groups": True, "can_read_all_group_messages": self.reads_groups}

    def getChatMemberCount(self, fields):
        return len(self._members(fields))

    def getChatMember(self, fields):
        user_id = fields["user_id"]
        require(user_id.isdigit(), "invalid user_id specified")
        status = "member" if user_id in self._members(fields) else "left"
        return {"status": status, "user": {"id": int(user_id), "is_bot": False, "first_name": "Someone"}}

    def getUpdates(self, fields):
        if self.webhook:
            raise ApiError("can't use getUpdates method while webhook is active; use deleteWebhook", 409)
        self.allowed_updates = fields.get("allowed_updates", self.allowed_updates)
        offset = int(fields.get("offset", 0))
        kept = [update for update in self.pending if update["update_id"] >= offset]
        self.pending[:] = kept[offset:] if offset < 0 else kept
        self._poller = me = object()
        self.polling += 1
        self.changed.notify_all()
        wait = min(float(fields.get("timeout", 0)), 50)
        self.changed.wait_for(lambda: self.pending or self._poller is not me, wait)
        self.polling -= 1
        if self._poller is None:
            raise Dropped
        if self._poller is not me:
            raise ApiError("terminated by other getUpdates request; make sure only one bot is running", 409)
        return self.pending[: min(int(fields.get("limit", 100)), 100)]

    def sendMessage(self, fields):
        place = self._place(fields)
        text, entities = fields.get("text", ""), fields.get("entities", [])
        require(text.strip(), "message text is empty")
        check_text(text, entities)
        reply_to = fields.get("reply_parameters", {}).get("message_id")
        return self._keep(Sent(next(self._ids), *place, text, entities, read_buttons(fields), reply_to))

    def sendDocument(self, fields):
        place = self._place(fields)
        name, content = fields["document"]
        require(content, "file must be non-empty")
        if len(content) > 50 * MB:
            raise ApiError("Request Entity Too Large", 413)
        text, entities = fields.get("caption", ""), fields.get("caption_entities", [])
        check_text(text, entities, 1024, "message caption is too long")
        return self._keep(
            Sent(next(self._ids), *place, text, entities, read_buttons(fields), None, name, content)
        )

    def sendMessageDraft(self, fields):
        chat_id, thread_id = self._place(fields)
        require(not chat_id.startswith("-"), "TEXTDRAFT_PEER_INVALID")
        require(int(fields.get("draft_id", 0)), "RANDOM_ID_INVALID")
        check_text(fields.get("text", ""), fields.get("entities", []))
        self.drafts.append((chat_id, thread_id, fields.get("text", "")))
        return True

    def sendChatAction(self, fields):
        self.typing.append(self._place(fields, general=True))
        return True

    def editMessageText(self, fields):
        sent = self._find(fields)
        new = (fields.get("text", ""), fields.get("entities", []), read_buttons(fields))
        require(new[0].strip(), "message text is empty")
        check_text(*new[:2], too_long="MESSAGE_TOO_LONG")
        require(new != (sent.text, sent.entities, sent.buttons), "message is not modified")
        sent.earlier_texts.append(sent.text)
        sent.text, sent.entities, sent.buttons = new
        return self._json(sent)

    def editMessageReplyMarkup(self, fields):
        sent, buttons = self._find(fields), read_buttons(fields)
        require(buttons != sent.buttons, "message is not modified")
        sent.buttons = buttons
        return self._json(sent)

    def deleteMessage(self, fields):
        self.sent.remove(self._find(fields))
        return True

    def answerCallbackQuery(self, fields):
        press = fields["callback_query_id"]
        require(press in self._open_presses, "query is too old and response timeout expired")
        require(utf16(fields.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
        self._open_presses.remove(press)
        self.answers.append(fields.get("text", ""))
        return True

    def setMyCommands(self, fields):
        commands = {each["command"]: each["description"] for each in fields["commands"]}
        require(all(re.fullmatch("[a-z0-9_]{1,32}", name) for name in commands), "BOT_COMMAND_INVALID")
        require(all(1 <= len(text) <= 256 for text in commands.values()), "BOT_COMMAND_DESCRIPTION_INVALID")
        self.commands = commands
        return True

    def getFile(self, fields):
        file_id = fields["file_id"]
        require(file_id in self.files, "invalid file_id")
        require(len(self.files[file_id]) <= 20 * MB, "file is too big")
        return {**self._file_json(file_id), "file_path": f"files/{file_id}"}

    def _members(self, fields):
        chat_id, _ = self._place(fields)
        return {str(BOT["id"]), *self.members.get(chat_id, [self.chat_id])}

    def _place(self, fields, general=False):
        require("parse_mode" not in fields, "can't parse entities: this fake takes entities only")
        chat_id = str(fields.get("chat_id", ""))
        if chat_id in self.migrated:
            new = int(self.migrated[chat_id])
            raise ApiError("group chat was upgraded to a supergroup chat", migrate_to_chat_id=new)
        require(chat_id in self.chats, "chat not found")
        if chat_id in self.blocked:
            raise ApiError("bot was blocked by the user", 403)
        thread_id = int(fields.get("message_thread_id", 0)) or None
        known = {None, *self.chats[chat_id], *([1] if general else [])}
        require(thread_id in known, "message thread not found")
        return chat_id, thread_id

    def _find(self, fields):
        wanted = (self._place(fields)[0], int(fields["message_id"]))
        found = [sent for sent in self.sent if (sent.chat_id, sent.message_id) == wanted]
        require(found, "message to edit not found")
        return found[0]

    def _keep(self, sent):
        self.sent.append(sent)
        return self._json(sent)

    def _json(self, sent):
        return {**self._envelope(sent.message_id, sent.chat_id, sent.thread_id, BOT), "text": sent.text}

    def _envelope(self, message_id, chat_id, thread_id, sender):
        chat = {"id": int(chat_id), "type": "private", "first_name": "Owner"}
        if chat_id.startswith("-"):
            kind = "supergroup" if chat_id.startswith("-100") else "group"
            chat = {
                "id": int(chat_id),
                "type": kind,
                "title": "Home",
                "is_forum": bool(self.chats.get(chat_id)),
            }
        topic = (
            {"message_thread_id": thread_id, "is_topic_message": True} if thread_id not in (None, 1) else {}
        )
        return {"message_id": message_id, "date": int(time.time()), "chat": chat, "from": sender, **topic}

    def _file_json(self, file_id):
        return {"file_id": file_id, "file_unique_id": file_id, "file_size": len(self.files[file_id])}
