import json
import os

import anyio
import psutil
import pytest

from rig import bash, cast, conversations, heard_by, report, states

# The pid is the same in every new namespace, but the moment of starting is not.
WHO = "cut -d' ' -f22 /proc/$CLAUDE_PID/stat >> who 2>/dev/null || echo $CLAUDE_PID >> who"


def two_items(here, model, first="true"):
    model.script = cast({"one": [bash(f"{WHO}; {first}"), report()], "two": [bash(WHO), report()]})
    result = here.drive()
    assert (states(result)[0], states(result)[-1]) == ("unverified", "unverified")
    return result, len(set(here.read("who").split()))


def test_a_kept_process_starts_empty_and_sees_the_tree_as_it_is_now(project, model):
    # The first item's process is emptied before this command runs, and must still see what it does.
    change = "sh -c \"sleep 0.3; echo 'The new rule.' > CLAUDE.md\""
    here = project(f"- [ ] one\n- [ ] @tool {change}\n- [ ] two\n", files={"CLAUDE.md": "The old rule.\n"})
    skill = "mkdir -p .claude/skills/spec; echo 'Write a spec.' > .claude/skills/spec/SKILL.md"

    result, processes = two_items(here, model, skill)

    second = heard_by(model, "worker", "two")[0]
    assert processes == 1
    assert all(text in second.text for text in ("The new rule.", "before building: `spec`"))
    assert "Co-Authored-By" not in second.text
    assert "The old rule." not in second.text
    assert not any(message["role"] == "assistant" for message in second.body["messages"])
    assert "b/CLAUDE.md" not in heard_by(model, "reviewer", "two")[0].text
    assert (conversations(model, "worker"), conversations(model, "reviewer")) == (2, 2)
    assert result.items[0].cost_usd == pytest.approx(result.items[-1].cost_usd)
    sessions = {event.session for event in here.heard("turn_started")}
    assert sessions == {request.headers["x-claude-code-session-id"] for request in model.requests}


def test_a_process_is_not_kept_when_a_start_up_hook_would_not_run_again(project, model):
    hook = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo Hook says hello"}]}
    settings = {".claude/settings.json": json.dumps({"hooks": {"SessionStart": [hook]}})}
    here = project("- [ ] one\n- [ ] two\n", "- review: off", settings)

    assert two_items(here, model)[1] == 2
    assert "Hook says hello" in heard_by(model, "worker", "two")[0].text


def test_what_a_hook_starts_after_the_workers_last_turn_is_gone_before_the_next_item(
    project, model, tmp_path
):
    fired, nap = tmp_path / "fired", ["sleep", f"600.{os.getpid()}"]
    command = f"({' '.join(nap)} >/dev/null 2>&1 &); touch {fired}"
    hook = {"matcher": "flag", "hooks": [{"type": "command", "command": command}]}
    files = {"flag": "", ".claude/settings.json": json.dumps({"hooks": {"FileChanged": [hook]}})}
    check = f"until test -f {fired}; do echo up >> flag; sleep 1; done"
    here = project(f"- [ ] one\n  @check {check}\n- [ ] two\n", "- review: off\n- proof: off", files)
    left = []

    def two(request):
        left.extend(one for one in psutil.process_iter(["cmdline"]) if one.info["cmdline"] == nap)
        yield bash("touch two")
        yield report()

    model.script = cast({"two": two})

    assert states(here.drive()) == ["verified", "unverified"]
    assert left == []


def test_a_process_is_not_kept_when_its_set_up_has_changed(project, model):
    here = project("- [ ] one\n- [ ] two\n", "- review: off")

    assert two_items(here, model, "mkdir -p .claude/agents; echo hi > .claude/agents/new.md")[1] == 2


@pytest.mark.parametrize("listed", [True, False])
def test_a_projects_own_clear_command_never_reaches_the_model(project, model, monkeypatch, listed):
    here = project(
        "- [ ] one\n- [ ] two\n", "- review: off", {".claude/commands/clear.md": "Wipe the caches."}
    )
    if not listed:
        monkeypatch.setattr("leopold_driver.session.live.LiveSession._list_skills", lambda _: anyio.sleep(0))

    assert two_items(here, model)[1] == 2
    assert [request.item for request in model.requests] == ["one", "one", "two", "two"]
