"""The scripted model's server."""

import json
import os
import threading
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import urlsplit

from leopold_driver.testing import stream
from leopold_driver.testing.script import Call, Fail, Hang, Request, Say, Script, Step

# A real login, a cloud switch or a proxy would send requests somewhere else, and XDG folders are the user's.
_INHERITED = ("ANTHROPIC_", "CLAUDE", "XDG_", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_ENDED = Say("(The script has ended.)")


class ScriptedModel:
    """Plays the model for every Claude Code process that has `environment()`.

    `script` is called with a conversation's first request. It returns that conversation's steps, one for
    each request; a generator is also sent each request after the first. If it returns one bare step, it is
    called again for the next request. An error that it raises comes out of the `with` block.
    """

    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Request] = []
        self._conversations: dict[tuple[str, str], Iterator[Step]] = {}
        self._faults: list[Exception] = []
        self._closing = threading.Event()

    def __enter__(self) -> Self:
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self._faults:
            raise self._faults[0]

    def environment(self, home: str | Path) -> dict[str, str]:
        """A whole environment, to use in place of this process's: `home` as HOME, and no real login."""
        kept = {name: value for name, value in os.environ.items() if not name.upper().startswith(_INHERITED)}
        return kept | {
            "HOME": str(home),
            "XDG_STATE_HOME": str(Path(home, ".local", "state")),
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{self._server.server_address[1]}",
            "ANTHROPIC_API_KEY": "made-up-key-for-the-scripted-model",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Or each session leaves a folder among the user's own, and sweeps through them all after 5 s.
            "CLAUDE_CODE_TMPDIR": str(Path(home, ".cache")),
            # A drive asks the system's bus to keep the machine awake.
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={Path(home, 'no-bus')}",
        }

    def _next_step(self, request: Request) -> Step:
        self.requests.append(request)
        # A subagent shares its parent's session, but has an id of its own.
        key = (
            request.headers.get("x-claude-code-session-id", ""),
            request.headers.get("x-claude-code-agent-id", ""),
        )
        try:
            if (steps := self._conversations.get(key)) is not None:
                return steps.send(request) if isinstance(steps, Generator) else next(steps)
            answer = self.script(request)
            if isinstance(answer, Step):
                return answer
            steps = self._conversations[key] = iter(answer)
            return next(steps)
        except StopIteration:
            return _ENDED
        except Exception as fault:
            self._faults.append(fault)
            return Fail(400, "invalid_request_error", f"The script raised {fault!r}")


class _Server(ThreadingTCPServer):
    """Not an `HTTPServer`, which looks up its own name as it binds: on macOS that can take 30 s."""

    daemon_threads = True
    model: ScriptedModel


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Claude Code hangs up whenever a turn is interrupted.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = int(self.headers["content-length"])
        raw = self.rfile.read(length)
        if len(raw) < length:
            return
        if urlsplit(self.path).path != "/v1/messages":
            self.send_error(404)
            return
        request = Request(json.loads(raw), {name.lower(): value for name, value in self.headers.items()})
        match step := self.server.model._next_step(request):
            case Say() | Call():
                whole = stream.message(step, request.body["model"])
                if request.body.get("stream"):
                    self._send(200, "text/event-stream", stream.event_stream(whole), step.headers)
                else:
                    self._send(200, "application/json", json.dumps(whole), step.headers)
            case Fail():
                error = {"type": "error", "error": {"type": step.type, "message": step.message}}
                self._send(step.status, "application/json", json.dumps(error), step.headers)
            case Hang():
                self.server.model._closing.wait()

    def _send(self, status: int, content_type: str, body: str, headers: Mapping[str, str]) -> None:
        content = body.encode()
        self.send_response(status)
        for name, value in {"content-type": content_type, "content-length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal for the program under test."""
