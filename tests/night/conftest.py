import json
import os
import time

import pytest


@pytest.fixture(autouse=True)
def no_retries(model, monkeypatch):
    """Each fault reaches the driver, since Claude Code rides out none by itself."""
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")


@pytest.fixture
def subscription(model, home, monkeypatch):
    """A made-up subscription, in place of the made-up key."""
    login = {
        "accessToken": "made-up-token",
        "expiresAt": (time.time() + 86_400) * 1000,
        "scopes": ["user:inference"],
        "subscriptionType": "max",
    }
    (home / ".claude").mkdir()
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    # With a login, Claude Code calls the real API's other endpoints too: send those to the model.
    monkeypatch.setenv("HTTPS_PROXY", os.environ["ANTHROPIC_BASE_URL"])
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a shell script first on the PATH."""

    def install(name, script):
        program = tmp_path / "bin" / name
        program.parent.mkdir(exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")

    return install
