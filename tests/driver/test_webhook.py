"""News reaches a loopback server that refuses what each service's documentation says that it refuses."""

import json
import os
import threading
from email.header import decode_header, make_header
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer

import pytest

from leopold_driver.driver.notify import _send
from leopold_driver.driver.webhook import post, request_for
from leopold_driver.processes import Confinement

SLACK, DISCORD, NTFY = "/services/T01/B02/s3cret", "/api/webhooks/123/s3cret", "/s3cret#ntfy"
NEWS = {"title": "shop: item 1 needs you", "body": "Which?\n\nleopold answer 1", "kind": "question"}


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        status = self.server.statuses.pop() if self.server.statuses else self._status(body)
        if status == 200:
            self.server.heard.append((self.path, self.headers, body))
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def _status(self, body):
        is_json = self.headers["content-type"] == "application/json"
        if "/services/" in self.path:
            fits = is_json and 0 < len(json.loads(body).get("text", "")) <= 4000
        elif "/webhooks/" in self.path:
            units = len(json.loads(body).get("content", "").encode("utf-16-le")) // 2
            fits = is_json and 0 < units <= 2000 and "urllib" not in self.headers["user-agent"]
        else:
            fits = not is_json and len(body.decode().encode()) < 4096
        return 200 if fits else 400

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with TCPServer(("127.0.0.1", 0), Service) as server:
        server.heard, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("url", "start"),
    [
        ("https://hooks.slack.com/services/a/b/c", b'{"text"'),
        (f"https://relay.invalid/slack{SLACK}", b'{"text"'),
        ("https://ptb.discord.com/api/v10/webhooks/1/a-b?thread_id=2", b'{"content"'),
        ("HTTPS://NTFY.SH/topic", b"Which?"),
        ("https://ntfy.home.invalid:8443/topic", b"Which?"),
        ("https://hooks.slack.com/triggers/T1/2/c", json.dumps(NEWS).encode()),
        ("https://hooks.slack.com.invalid/ntfy.sh", json.dumps(NEWS).encode()),
        ("https://mine.invalid/api/webhooks/leopold", json.dumps(NEWS).encode()),
    ],
)
def test_a_service_is_known_by_its_host_or_path(url, start):
    assert request_for(url, NEWS).data.startswith(start)


@pytest.mark.parametrize("path", [SLACK, DISCORD, NTFY])
@pytest.mark.parametrize("filler", ["a", "😀", "&", "`", os.fsdecode(b"\xe9")], ids=ascii)
def test_long_news_fits_and_keeps_its_start_and_its_command(service, path, filler):
    post(service.url + path, {"title": filler * 900, "body": f"{filler * 9000}\nleopold answer 1"}, 5)
    post(service.url + path, {"title": "shop", "body": f"Which?{filler * 9000}"}, 5)
    assert b"leopold answer 1" in service.heard[0][2]
    assert b"Which?" in service.heard[1][2]


def test_text_stays_text(service):
    news = {"title": "café 😀\r\nClick: x", "body": "<!channel> & @everyone ``` [a](b)"}
    for path in (SLACK, f"{DISCORD}/slack?wait=true", NTFY):
        post(service.url + path, news, 5)
    (_, _, slack), (discord_path, _, discord), (ntfy_path, headers, ntfy) = service.heard

    assert json.loads(slack)["text"] == "café 😀 Click: x\n&lt;!channel&gt; &amp; @everyone ``` [a](b)"
    assert json.loads(slack)["mrkdwn"] is False
    assert (discord_path, json.loads(discord)["allowed_mentions"]) == (f"{DISCORD}?wait=true", {"parse": []})
    assert json.loads(discord)["content"].count("```") == 2
    assert str(make_header(decode_header(headers["title"]))) == "café 😀 Click: x"
    assert (ntfy_path, headers["click"], ntfy.decode()) == ("/s3cret", None, news["body"])


def test_a_proxy_and_a_login_are_used(service, monkeypatch):
    monkeypatch.setenv("http_proxy", service.url)
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("NO_PROXY", "")
    post(service.url.replace("//", "//ann:p%40ss@") + NTFY, NEWS, 5)
    ((path, headers, _),) = service.heard
    # Only a proxy is sent the whole address.
    assert (path, headers["authorization"]) == (f"{service.url}/s3cret", "Basic YW5uOnBAc3M=")


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("path", "statuses", "fault"),
    [
        (DISCORD, [429], None),
        (DISCORD, [429, 429], "HTTP 429"),
        (NTFY, [301], "HTTP 301"),
        ("/s3cret and a space", [], "InvalidURL"),
    ],
)
async def test_a_failure_is_told_without_the_address(service, path, statuses, fault):
    service.statuses += statuses
    assert await _send(service.url + path, NEWS, Path(), Confinement()) == fault
    assert len(service.heard) == (fault is None)
