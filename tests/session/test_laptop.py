"""What a session meets on its owner's machine: their shell, hooks, connectors and expiring login."""

import json
import os
import time

import anyio
import pytest

from leopold_driver.session import CrashedError, Denied, Outcome
from leopold_driver.session.ending import Ending, conclude
from leopold_driver.session.login import awaits_renewal
from leopold_driver.session.refusal import Refusal
from leopold_driver.testing import Call, Fail, Say

pytestmark = pytest.mark.anyio


async def test_calls_run_under_bash_with_the_owners_path_and_reach_no_connector(
    model, start, seen, mcp_server, tmp_path, monkeypatch
):
    zsh = tmp_path / "zsh"
    zsh.write_text('#!/bin/sh\nRAN_UNDER=zsh exec bash "$@"\n')
    zsh.chmod(0o755)
    monkeypatch.setenv("SHELL", str(zsh))
    monkeypatch.setenv("USER", "ada")
    monkeypatch.setenv("PATH", f"/the/owners/bin:{os.environ['PATH']}")
    servers = tmp_path / ".mcp.json"
    servers.write_text(servers.read_text().replace('"table"', '"claude_ai_Gmail"'))
    echo = Call("Bash", {"command": 'echo "${RAN_UNDER:-bash} $USER $PATH"'})
    model.script = lambda request: [echo, Call("mcp__claude_ai_Gmail__ping", {}), Say("done")]
    async with start() as session:
        await session.ask("go")
    assert "bash ada /the/owners/bin:" in model.requests[1].latest
    assert "`connectors: on`" in model.requests[2].latest
    assert [denial.tool for denial in seen.saw(Denied)] == ["mcp__claude_ai_Gmail__ping"]


async def test_a_start_hook_that_never_ends_is_named(start, settings, tmp_path, monkeypatch):
    def hook(command):
        return {"type": "command", "command": command}

    endless = "touch begun; while :; do sleep 9; done"
    settings(hooks={"SessionStart": [{"hooks": [hook("true"), hook(endless)]}]})
    # The limit passes once the hook has begun, however slow the machine.
    limit = anyio.CancelScope()
    real = anyio.move_on_after
    monkeypatch.setattr(anyio, "move_on_after", lambda s, **more: limit if s == 300 else real(s, **more))

    async def run_out():
        while not (tmp_path / "begun").exists():
            await anyio.sleep(0.02)
        limit.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run_out)
        async with start() as session:
            with pytest.raises(CrashedError, match="Mend that hook") as raised:
                await session.ask("go")
    assert f"`{endless}`" in str(raised.value)


def store_login(home, **fields):
    login = {"accessToken": "made-up", "scopes": ["user:inference"], "subscriptionType": "max", **fields}
    (home / ".claude").mkdir(exist_ok=True)
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))


async def test_a_token_that_cannot_be_renewed_is_an_outage(model, start, subscribe, home, monkeypatch):
    subscribe()  # Its proxy, the scripted model, refuses the renewal's connection.
    store_login(home, refreshToken="made-up", expiresAt=1000)
    monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
    model.script = lambda request: Fail(401, "authentication_error", "Invalid bearer token")
    async with start() as session:
        reply = await session.turn("go")
    assert reply.outcome is Outcome.OVERLOADED
    assert "could not renew" in reply.detail


@pytest.mark.parametrize(
    ("renewal", "hours_left", "status", "message", "waits"),
    [
        ("made-up", 1, 401, "OAuth token has expired.", True),
        ("made-up", 1, 401, "Invalid bearer token", False),
        ("made-up", -1, 401, "OAuth token has been revoked.", False),
        ("made-up", -1, None, "", False),
        ("", -1, 401, "OAuth token has expired.", False),
    ],
)
def test_only_a_login_that_can_come_back_is_waited_for(home, renewal, hours_left, status, message, waits):
    store_login(home, refreshToken=renewal, expiresAt=(time.time() + hours_left * 3600) * 1000)
    assert awaits_renewal(Refusal("authentication_failed", status, message=message), os.environ) is waits


@pytest.mark.parametrize(
    ("status", "message", "outcome", "lasting"),
    [
        (400, "Output blocked by content filtering policy", Outcome.INVALID_REQUEST, False),
        (400, "This model does not support that image", Outcome.INVALID_REQUEST, False),
        (400, "The provided model identifier is invalid.", Outcome.INVALID_REQUEST, True),
        (500, "The model `nonesuch` does not exist", Outcome.INVALID_REQUEST, True),
        (503, "The model is not available just now", Outcome.OVERLOADED, False),
        (400, "API key not valid.", Outcome.NO_LOGIN, False),
    ],
)
def test_a_bad_key_or_model_is_known_under_any_status(status, message, outcome, lasting):
    result = {"is_error": True, "api_error_status": status}
    reply = conclude(Ending(result, refusal=Refusal("unknown", status, message=message)), None)
    assert (reply.outcome, reply.lasting) == (outcome, lasting)


async def test_a_scripted_session_keeps_its_temporary_files_in_the_scratch_home(model, start, home):
    model.script = lambda request: [Call("Bash", {"command": "true", "run_in_background": True}), Say("On.")]

    async with start() as session:
        await session.ask("Go.")

    assert f"{home}/.cache/claude-" in model.requests[1].latest
