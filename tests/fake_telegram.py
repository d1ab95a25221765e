"""A strict Bot API on loopback: it refuses what Telegram refuses, in Telegram's words.

    telegram.api_url, .token, .chat_id (the owner), .group_id (a forum: topics 3, 5, 7, 9, 11)
    telegram.say("hi"), .stranger("hi"), .photo(...), .document(...), .voice(...), .forward(...)
    telegram.press(sent, "Yes")
    telegram.members[telegram.group_id] = {telegram.chat_id, telegram.stranger_id}
    telegram.fail(429, retry_after=1), .fail(502, times=3), .fail("drop"), .outage = True
    telegram.sent, .texts, .calls, .wait_for_sent(2), .wait_for_text("done"), .wait_until(lambda: ...)

The waits block, so an async test runs them in a thread if the bot shares its event loop.
"""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote

from bot_api.rules import ApiError, BotApi, Dropped

JSON_FIELDS = {
    "entities",
    "caption_entities",
    "reply_markup",
    "reply_parameters",
    "allowed_updates",
    "commands",
}


@dataclass
class Fault:
    what: int | str | bytes
    method: str | None
    chat_id: str | None
    times: int
    after: int
    description: str
    retry_after: int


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
        self.api_url = f"http://127.0.0.1:{self._server.server_address[1]}"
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

    def voice(self, content, seconds=3, kind="voice", fields=(), **where):
        """`kind` may also be `audio` or `video_note`. `fields` holds others, such as `caption`."""
        return self.message({kind: {**self._store(content), "duration": seconds}, **dict(fields)}, **where)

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
        "hang", to give no answer until the next outage or the end of the test; or the bytes of an answer.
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
            fault = self._spoil(self.calls[-1][0], fields)
            if isinstance(fault, bytes):
                return fault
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
            if fault == "lose":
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
            if fault.what == "lose" or isinstance(fault.what, bytes):
                return fault.what
            if fault.what == "hang":
                self.changed.wait_for(lambda: self._outage or self._closed)
            if fault.what == 429:
                wait = fault.retry_after
                raise ApiError(f"Too Many Requests: retry after {wait}", 429, retry_after=wait)
            if isinstance(fault.what, int):
                raise ApiError(fault.description or "a scripted fault", fault.what)
            raise Dropped
        return None


class _Server(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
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
