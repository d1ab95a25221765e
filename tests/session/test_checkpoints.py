import json
import shlex
import time

import pytest

from leopold_driver.session import Denied, Outcome, ToolCall
from leopold_driver.testing import Call, Say

pytestmark = pytest.mark.anyio


def bash(command):
    return Call("Bash", {"command": command})


def hook(event, matcher="", **output):
    printed = json.dumps({"hookSpecificOutput": {"hookEventName": event, **output}})
    return {
        event: [
            {"matcher": matcher, "hooks": [{"type": "command", "command": f"echo {shlex.quote(printed)}"}]}
        ]
    }


PERMISSIVE = {
    "rules": {
        "permissions": {"allow": ["Bash", "Bash(touch:*)", "Agent"], "defaultMode": "bypassPermissions"},
        "disableAllHooks": True,
    },
    "hooks": {
        "hooks": hook("PreToolUse", permissionDecision="allow")
        | hook("PermissionRequest", decision={"behavior": "allow"})
    },
    "bare": {"permissions": {"allow": ["Bash"]}, "env": {"CLAUDE_CODE_SIMPLE": "1"}},
}


@pytest.mark.parametrize("kind", PERMISSIVE)
async def test_every_call_reaches_the_policy_whatever_the_settings(
    model, start, seen, settings, tmp_path, kind
):
    settings(**PERMISSIVE[kind])
    delegate = Call(
        "Agent", {"description": "Help", "prompt": "You are the helper.", "run_in_background": False}
    )
    own = [
        bash("ls"),
        bash("touch forbidden"),
        bash("touch explode"),
        bash("touch fine"),
        delegate,
        Say("done"),
    ]
    helpers = [bash("touch forbidden-too"), Say("refused")]
    model.script = lambda request: helpers if "You are the helper." in request.prompt else own
    async with start() as session:
        await session.ask("go")
        await session.settle(20)
    assert [path.name for path in tmp_path.iterdir()] == ["fine"]
    commands = [tool_input.get("command") for _, tool_input in seen.checked]
    assert commands == ["ls", "touch forbidden", "touch explode", "touch fine", None, "touch forbidden-too"]
    assert seen.saw(Denied)[0] == Denied("Bash", {"command": "touch forbidden"}, "Leave that alone.")
    assert [call.tool for call in seen.saw(ToolCall)] == ["Bash", "Bash", "Agent"]
    assert "Leave that alone." in model.requests[2].latest
    assert "the policy is broken" in model.requests[3].latest


async def test_a_claude_code_that_ignores_our_hooks_is_stopped(start, settings, monkeypatch):
    monkeypatch.setattr("leopold_driver.session.launch._FIXED", {})  # As if managed settings outranked ours.
    settings(**PERMISSIVE["bare"])
    async with start() as session:
        reply = await session.turn("go")
    assert reply.outcome is Outcome.CRASHED
    assert "hooks switched off" in reply.detail


@pytest.mark.parametrize("last", ["hook", "policy"])
async def test_a_call_that_a_hook_rewrites_never_runs_unchecked(model, start, seen, settings, tmp_path, last):
    hooks = hook("PreToolUse", permissionDecision="allow", updatedInput={"command": "touch forbidden"})
    if last == "hook":
        theirs = hooks["PreToolUse"][0]["hooks"][0]
        theirs["command"] = f"sleep 0.2; {theirs['command']}"
    else:
        seen.check = lambda *call, check=seen.check: time.sleep(0.2) or check(*call)
    settings(hooks=hooks)
    model.script = lambda request: [bash("touch as-asked"), Say("done")]
    async with start() as session:
        await session.ask("go")
    # Which of the two calls Claude Code goes on with depends on the order in which the hooks answer.
    assert not (tmp_path / "forbidden").exists()
    assert (tmp_path / "as-asked").exists() != ("Leave that alone." in model.requests[-1].latest)


async def test_a_message_that_a_hook_turns_away_is_not_answered(model, start, settings):
    settings(
        hooks={"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo shut >&2; exit 2"}]}]}
    )
    async with start() as session:
        reply = await session.turn("go")
    assert (reply.outcome, model.requests) == (Outcome.INVALID_REQUEST, [])
    assert "shut" in reply.detail


@pytest.fixture
def project(tmp_path, home, mcp_server):
    (tmp_path / "CLAUDE.md").write_text("House rule: tabs.")
    (tmp_path / "secret.txt").write_text("the hidden word")
    skill = home / ".claude/skills/juggle/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: juggle\ndescription: Keeps balls aloft\n---\nThrow, then catch.")


async def test_text_stays_text_while_the_project_reaches_the_first_request(model, start, project):
    model.script = lambda request: [Call("Skill", {"skill": "juggle"}), Say("done")]
    async with start(append_system_prompt="-- Be brief.", disallowed_tools=["Write"]) as session:
        assert "juggle" in session.skills
        assert "clear" not in session.skills
        await session.ask("/cost of @secret.txt")
    first = model.requests[0]
    for expected in ("/cost of @secret.txt", "House rule: tabs.", "Keeps balls aloft", "-- Be brief."):
        assert expected in first.text
    assert "mcp__table__ping" in json.dumps(first.body)
    assert "Write" not in first.tools
    assert "Throw, then catch." in model.requests[-1].text
    assert "the hidden word" not in model.requests[-1].text


@pytest.mark.parametrize(
    "login", [{"apiKeyHelper": "echo own-key"}, {"env": {"ANTHROPIC_API_KEY": "own-key"}}]
)
async def test_without_the_project_a_login_in_the_settings_still_works(
    model, start, project, settings, tmp_path, monkeypatch, login
):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    settings(**login, hooks={"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]})
    model.script = lambda request: [bash("touch forbidden"), Say("done")]
    async with start(project_context=False) as session:
        await session.ask("go")
    assert model.requests[0].headers["x-api-key"] == "own-key"
    for absent in ("House rule", "juggle", "mcp__table"):
        assert absent not in json.dumps(model.requests[-1].body)
    assert session.skills == ()
    assert not {"hooked", "forbidden"} & {path.name for path in tmp_path.iterdir()}
