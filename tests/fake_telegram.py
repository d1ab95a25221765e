"""A strict Bot API on loopback: it refuses what Telegram refuses, in Telegram's words.

    telegram.api_url, .token, .chat_id (the owner), .group_id (a forum: topics 3, 5, 7, 9, 11)
    telegram.say("hi"), .stranger("hi"), .photo(...), .document(...), .forward(...), .press(sent, "Yes")
    telegram.fail(429, retry_after=1), .fail(502, times=3), .fail("drop"), .outage = True
    telegram.sent, .texts, .calls, .wait_for_sent(2), .wait_for_text("done"), .wait_until(lambda: ...)

The waits block, so an async test runs them in a thread if the bot shares its event loop.
"""

import itertools
import json
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

MB = 1024 * 1024
TOKEN = "123456789:made-up-token-for-the-fake-Bot-API_0"
BOT = {"id": 123456789, "is_bot": True, "first_name": "Leo", "username": "leo_test_bot"}
JSON_FIELDS = {
    "entities",
    "caption_entities",
    "reply_markup",
    "reply_parameters",
    "allowed_updates",
    "commands",
}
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


@dataclass
class Fault:
    what: int | str
    method: str | None
    chat_id: str | None
    times: int
    after: int
    description: str
    retry_after: int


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


class FakeTelegram(BotApi):
    def __init__(self):
        super().__init__()
        self.calls = []
        """Every request as (method, fields), those that failed too."""
        self.refusals = []
        """What the fake's own rules refused, scripted faults aside."""
        self.next_update_id = 7000
        self._faults = []
        self._outage = False
        self._closed = False

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.api_url = f"http://127.0.0.1:{self._server.server_port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closed = self.outage = True
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    # What people do. Each returns the update. `sender` and `chat_id` default to the owner's.

    def inject(self, update):
        with self.changed:
            update = {"update_id": self.next_update_id, **update}
            self.next_update_id += 1
            if not self.allowed_updates or update.keys() & set(self.allowed_updates):
                self.pending.append(update)
            self.changed.notify_all()
        return update

    def message(self, content, *, sender=None, chat_id=None, thread_id=None, reply_to=None):
        """Any kind of message, such as `{"voice": {...}}`. `reply_to` is a `Sent`."""
        user = self._user(sender)
        if reply_to:
            chat_id, thread_id = reply_to.chat_id, reply_to.thread_id
        chat_id = str(chat_id or (self.group_id if thread_id else user["id"]))
        self.chats.setdefault(chat_id, set())
        message = self._envelope(next(self._ids), chat_id, thread_id, user)
        if reply_to:
            message["reply_to_message"] = self._json(reply_to)
            if chat_id.startswith("-100"):
                message.setdefault("message_thread_id", reply_to.message_id)
        elif "is_topic_message" in message:
            created = {"forum_topic_created": {"name": f"Topic {thread_id}", "icon_color": 0}}
            message["reply_to_message"] = self._envelope(thread_id, chat_id, thread_id, user) | created
        return self.inject({"message": message | content})

    def say(self, text, **where):
        return self.message({"text": text}, **where)

    def stranger(self, text, **where):
        return self.say(text, sender=self.stranger_id, **where)

    def forward(self, text, author="Someone Else", **where):
        origin = {"type": "hidden_user", "sender_user_name": author, "date": 1}
        return self.message({"text": text, "forward_origin": origin}, **where)

    def photo(self, content, caption=None, album=None, **where):
        small = {**self._store(b"thumbnail"), "width": 90, "height": 60}
        large = {**self._store(content), "width": 1280, "height": 853}
        fields = {"photo": [small, large], "caption": caption, "media_group_id": album}
        return self.message({name: value for name, value in fields.items() if value}, **where)

    def document(self, name, content, caption=None, mime_type="application/octet-stream", **where):
        document = {**self._store(content), "file_name": name, "mime_type": mime_type}
        return self.message({"document": document, **({"caption": caption} if caption else {})}, **where)

    def press(self, sent, label, *, sender=None):
        press = str(next(self._ids))
        self._open_presses.add(press)
        query = {"id": press, "from": self._user(sender), "chat_instance": "1", "message": self._json(sent)}
        return self.inject({"callback_query": {**query, "data": sent.buttons[label]}})

    def migrate(self, old, new):
        """The group becomes a supergroup."""
        self.message({"migrate_to_chat_id": int(new)}, chat_id=old)
        self.message({"migrate_from_chat_id": int(old)}, chat_id=new)
        self.migrated[old] = new

    def _user(self, sender):
        sender = str(sender or self.chat_id)
        return {
            "id": int(sender),
            "is_bot": False,
            "first_name": "Owner" if sender == self.chat_id else "Other",
        }

    def _store(self, content):
        file_id = f"file-{next(self._ids)}"
        self.files[file_id] = content
        return self._file_json(file_id)

    # What goes wrong.

    def fail(
        self, what, *, method="sendMessage", chat_id=None, times=1, after=0, description="", retry_after=1
    ):
        """Spoil `times` calls of `method` (None for any), once `after` of them have gone through.

        `what` is an HTTP status; "drop", to hang up; "lose", to carry the call out and then hang up;
        or "hang", to give no answer until the next outage or the end of the test.
        """
        with self.changed:
            self._faults.append(Fault(what, method, chat_id, times, after, description, retry_after))

    @property
    def outage(self):
        """While this is true every connection is dropped, a waiting poll's too."""
        return self._outage

    @outage.setter
    def outage(self, on):
        with self.changed:
            self._outage = on
            if on:
                self._poller = None
            self.changed.notify_all()

    # What the bot did.

    @property
    def texts(self):
        return [sent.text for sent in self.sent]

    def called(self, method):
        return [fields for name, fields in self.calls if name == method]

    def wait_until(self, condition, timeout=30):
        """The condition's first true value. It is tried again after each request."""
        with self.changed:
            found = self.changed.wait_for(condition, timeout)
        assert found, f"not seen in {timeout} s; sent: {self.texts}; refused: {self.refusals}"
        return found

    def wait_for_sent(self, count=1, timeout=30):
        return self.wait_until(lambda: len(self.sent) >= count and list(self.sent), timeout)

    def wait_for_text(self, piece, timeout=30):
        return self.wait_until(
            lambda: next((sent for sent in self.sent if piece in sent.text), None), timeout
        )

    def answer(self, path, fields):
        """The body of the answer to one request."""
        token, _, method = path.removeprefix("/file").removeprefix("/bot").partition("/")
        download = path.startswith("/file/")
        with self.changed:
            self.calls.append(("download" if download else method, fields))
            self.changed.notify_all()
            if self._outage:
                raise Dropped
            if token != self.token:
                raise ApiError("Unauthorized", 401)
            lose = self._spoil(self.calls[-1][0], fields)
            if download and method.removeprefix("files/") in self.files:
                return self.files[method.removeprefix("files/")]
            if not re.fullmatch("[a-z]+[A-Z][A-Za-z]+", method) or not hasattr(BotApi, method):
                raise ApiError("Not Found", 404)
            try:
                result = getattr(self, method)(fields)
            except ApiError as error:
                self.refusals.append(error.body["description"])
                raise
            finally:
                self.changed.notify_all()
            if lose:
                raise Dropped
            return json.dumps({"ok": True, "result": result}).encode()

    def _spoil(self, method, fields):
        for fault in self._faults:
            if not fault.times or fault.method not in (None, method):
                continue
            if fault.chat_id not in (None, fields.get("chat_id")):
                continue
            if fault.after:
                fault.after -= 1
                continue
            fault.times -= 1
            if fault.what == "lose":
                return True
            if fault.what == "hang":
                self.changed.wait_for(lambda: self._outage or self._closed)
            if fault.what == 429:
                wait = fault.retry_after
                raise ApiError(f"Too Many Requests: retry after {wait}", 429, retry_after=wait)
            if isinstance(fault.what, int):
                raise ApiError(fault.description or "a scripted fault", fault.what)
            raise Dropped
        return False


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        try:
            status, body = 200, self.server.fake.answer(unquote(self.path), self._fields())
        except ApiError as error:
            status, body = error.status, json.dumps(error.body).encode()
        except Dropped:
            return
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST

    def _fields(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise Dropped
        kind = self.headers.get("Content-Type", "")
        if kind.startswith("multipart/"):
            fields = {}
            form = BytesParser(policy=HTTP).parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
            for part in form.iter_parts():
                name, content = (
                    part.get_param("name", header="content-disposition"),
                    part.get_payload(decode=True),
                )
                fields[name] = (part.get_filename(), content) if part.get_filename() else content.decode()
        else:
            fields = dict(parse_qsl(body.decode(), keep_blank_values=True))
        return {name: json.loads(value) if name in JSON_FIELDS else value for name, value in fields.items()}

    def log_message(self, *_):
        pass
