"""`leopold skills`, and the drive in the background that `/leopold-run` starts."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from command_rig import run_here

from leopold_driver.cli import detach
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.session.binary import find_binary
from leopold_driver.skills import installation
from leopold_driver.skills.installation import NAMES, Found, file_of
from leopold_driver.testing import Call, Say
from rig import bash, wait_for


def skills(verb):
    return run_here(["skills", verb], Path.cwd())


def test_skills_go_where_claude_code_looks_are_updated_and_come_out_again(monkeypatch, tmp_path, home):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    installation.install("leopold-run", Path("/an old/leopold"))
    run = tmp_path / "skills/leopold-run/SKILL.md"
    assert "'/an old/leopold' drive --detach" in run.read_text()
    (run.parent / "notes.md").write_text("mine")

    assert skills("install").returncode == 0
    assert f"{detach.leopold_program()} drive --detach" in run.read_text()
    assert not (home / ".claude").exists()

    assert skills("remove").returncode == 0
    assert sorted(path.name for path in (tmp_path / "skills").rglob("*")) == ["leopold-run", "notes.md"]


@pytest.mark.parametrize(
    "change",
    [lambda text: "Mine.\n", lambda text: text + "More.\n", lambda text: text.replace("user", "boss")],
)
def test_a_skill_that_the_owner_wrote_or_edited_is_left_alone(change):
    skills("install")
    file = file_of("leopold-brief")
    theirs = change(file.read_text())
    file.write_text(theirs)

    again = skills("install")
    skills("remove")

    assert (again.returncode, f"Kept {file}" in again.stderr) == (1, True)
    assert file.read_text() == theirs
    assert not file_of("leopold-run").exists()


def test_a_link_is_not_written_or_removed_through(tmp_path):
    skills("install")
    folder = file_of("leopold-run").parent
    folder.symlink_to(folder.rename(tmp_path / "dotfiles"))

    assert installation.install("leopold-run", Path("/new/leopold")) is Found.FOREIGN
    assert installation.remove("leopold-run") is Found.FOREIGN
    assert "/new/leopold" not in (tmp_path / "dotfiles/SKILL.md").read_text()


def test_a_drive_that_is_refused_in_the_background_is_not_said_to_run(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(sys, "argv", ["leopold", "drive", "--detach", str(tmp_path / "gone.md")])

    code = detach.drive_detached(StateFolder(tmp_path / "gone.md"), None, as_json=False)

    printed = capsys.readouterr()
    assert (code, printed.out) == (2, "")
    assert "gone.md" in printed.err


def test_only_the_user_starts_a_skill_and_the_drive_outlives_the_conversation(project, model, tmp_path):
    wait = f'until test -e {tmp_path}/go; do sleep 0.05; done; test -z "$CLAUDE_CODE_SESSION_ID"'
    made = project(f"- [ ] @tool `touch first`\n- [ ] @tool `{wait}`\n")
    skills("install")

    def script(request):
        command = re.search(r"```sh\n(.* --detach)\n", request.prompt)[1]
        return [*(Call("Skill", {"skill": name}) for name in NAMES), bash(command), Say("Started.")]

    model.script = script
    try:
        claude = [find_binary(), "-p", "/leopold-run", "--permission-mode=default"]
        subprocess.run(claude, cwd=made.root, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        *_, brief_refused, run_refused, started = (request.latest for request in model.requests)
        assert "disable-model-invocation" in brief_refused
        assert "disable-model-invocation" in run_refused
        assert "The drive is running" in started
        assert "already" in made.leopold("drive", "--detach").stderr
    finally:
        (tmp_path / "go").touch()
    wait_for(lambda: not StateFolder(made.brief / "PLAN.md").is_claimed())
    assert made.plan.count("- [x]") == 2
