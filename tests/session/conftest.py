import json
import os
import sys
import time
from pathlib import Path

import pytest

from leopold_driver.session import SessionOptions, Verdict, start_session


class Recorder:
    """A policy that denies whatever mentions `forbidden`, and keeps what it and `on_activity` were shown."""

    def __init__(self):
        self.checked = []
        self.activity = []

    def check(self, tool, tool_input):
        self.checked.append((tool, dict(tool_input)))
        if "explode" in str(tool_input):
            raise RuntimeError("the policy is broken")
        return Verdict(False, "Leave that alone.") if "forbidden" in str(tool_input) else Verdict(True)

    def saw(self, kind):
        return [activity for activity in self.activity if isinstance(activity, kind)]


@pytest.fixture
def seen():
    return Recorder()


@pytest.fixture
def start(tmp_path, seen):
    def start(**options):
        return start_session(
            SessionOptions(tmp_path, seen, **{"on_activity": seen.activity.append, **options})
        )

    return start


@pytest.fixture
def subscribe(home, monkeypatch):
    """Sign in with a made-up subscription instead of the made-up key."""

    def subscribe():
        login = {
            "accessToken": "made-up-token",
            "expiresAt": (time.time() + 86_400) * 1000,
            "scopes": ["user:inference"],
            "subscriptionType": "max",
        }
        (home / ".claude").mkdir(exist_ok=True)
        (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        # With a login, Claude Code calls the real API's other endpoints too: send those to the model.
        monkeypatch.setenv("HTTPS_PROXY", os.environ["ANTHROPIC_BASE_URL"])
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    return subscribe


@pytest.fixture
def settings(home):
    def write(**values):
        (home / ".claude").mkdir(exist_ok=True)
        (home / ".claude/settings.json").write_text(json.dumps(values))

    return write


@pytest.fixture
def mcp_server(tmp_path):
    """Gives the project the tool `mcp__table__ping`."""
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"table": server}}))
