"""The gate for an agent in a private copy. Commands are judged as text, and never run."""

import shlex
import shutil
from pathlib import Path

import pytest

from leopold_driver.gate import gate_for_copy, git_objection


def listed(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("#")]


@pytest.fixture
def copy(workspace, home):
    return Path(shutil.copytree(workspace, home / "the state/copies/1/project", symlinks=True))


@pytest.fixture
def gate_of(workspace, copy, home):
    def make(*, mounted, checkout=workspace, below=".", locked=(), **rules):
        return gate_for_copy(
            copy / below,
            copy_root=copy,
            checkout_root=checkout,
            mounted=mounted,
            locked=[*locked, home / "the state"],
            **rules,
        )

    return make


def reason(gate, command, **paths):
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    return gate.check("Bash", {"command": command.format(**quoted) if paths else command}).reason


def write_reason(gate, path):
    return gate.check("Write", {"file_path": str(path), "content": ""}).reason


def test_a_mounted_copy_gets_the_verdicts_that_the_checkout_got_whatever_the_checkout_now_holds(
    gate, gate_of, workspace, home
):
    spelled = [f"cd {shlex.quote(str(workspace))}/src && rm ../.env", "rm ../project/.e*", "rm ../*/config/*"]
    spelled += ["git -C ../project save", "echo > ../project/settings", "touch ../project/new ../../other/x"]
    allowed, denied = listed("allowed.txt"), listed("denied.txt")
    expected = {command: reason(gate, command) for command in spelled}
    shutil.rmtree(workspace)
    workspace.mkdir()
    mounted = gate_of(mounted=True)
    found = {command: reason(mounted, command) for command in allowed + denied + spelled}
    assert [command for command in allowed if found[command]] == []
    assert [command for command in denied if not found[command]] == []
    assert [found[command] for command in spelled] == [expected[command] for command in spelled]
    assert [text for text in found.values() if "copies/1" in text] == []


def test_symlinks_to_the_checkout_lead_into_a_mounted_copy(gate_of, workspace, copy, home):
    (home / "shortcut").symlink_to(workspace)
    (copy / "absolute").symlink_to(workspace / "history")
    (copy / "up").symlink_to("../../other")
    (copy / "loop").symlink_to("loop")
    (workspace / "only-here").symlink_to(".git")
    gate = gate_of(mounted=True)
    assert write_reason(gate, home / "shortcut/src/new.py") == ""
    assert write_reason(gate, "only-here/config") == write_reason(gate, "loop") == ""
    assert write_reason(gate, "absolute/config").startswith(".git/config is part of git's")
    assert write_reason(gate, "up/x").startswith(f"{home}/other/x is outside")
    assert write_reason(gate, copy / "src/app.py")


@pytest.mark.parametrize("mounted", [True, False])
def test_the_brief_and_the_state_are_locked_around_a_subfolder_of_a_copy(gate_of, workspace, home, mounted):
    gate = gate_of(mounted=mounted, below="docs", locked=[workspace / "docs/guide.md"], allow=["touch"])
    assert write_reason(gate, "new.md") == reason(gate, "touch ../src/new.py") == ""
    assert "outside the workspace" in write_reason(gate, "../src/new.py")
    for path in ("guide.md", workspace / "docs/guide.md", home / "the state/journal"):
        assert "belongs to the brief or the run" in write_reason(gate, path)


@pytest.mark.parametrize("mounted", [True, False])
def test_the_owners_repository_is_locked_when_the_checkout_is_a_linked_worktree(
    gate_of, git, tmp_path, mounted
):
    main, linked = tmp_path / "main", tmp_path / "linked"
    git(tmp_path, "init", main)
    git(main, "commit", "--allow-empty", "-m", "First")
    git(main, "worktree", "add", linked)
    gate = gate_of(mounted=mounted, checkout=linked)
    assert "git is read-only" in reason(gate, "git -C {main} commit", main=main)
    assert "git's own files" in write_reason(gate, main / ".git/config")


@pytest.fixture
def checkout(tmp_path):
    """With no git, and in a temp folder, where all else may be changed."""
    (tmp_path / "code/project/src").mkdir(parents=True)
    (tmp_path / "code/project/src/app.py").touch()
    (tmp_path / "shortcut").symlink_to("code/project")
    return tmp_path / "code/project"


def test_nothing_changes_the_checkout_or_runs_in_it_when_the_copy_is_not_mounted(
    gate_of, checkout, copy, tmp_path
):
    (tmp_path / "backup/project").mkdir(parents=True)
    gate = gate_of(mounted=False, checkout=checkout, allow=["rm", "make", "touch", "cp", "cd"])
    commands = ["touch {c}/new", "rm {t}/shortcut/src/*.py", "echo >> {t}/code/PROJECT/x", "rm -rf {t}/code"]
    commands += [
        "rm {t}/c*/p*/src/app.py",
        "mv {c}/src .",
        "chmod -R 0 {t}/code",
        "cp -r {t}/backup/. {t}/code",
    ]
    commands += ["ln -s {c} l; touch l/x", "find {c} -name '*.py' -delete", "git -C {c} apply x.patch"]
    commands += ["cd {c} && make", "(cd {t}/shortcut/src; pytest)", "env -C {c} make", "make -C {c}"]
    commands += ["ln -s {c} l && cd l && make", "cd {c}/$PART && make", "cd {c} && . ./build.sh"]
    commands += ["npm install --prefix={c}", "uv run --directory {c} pytest"]
    assert [c for c in commands if str(copy) not in reason(gate, c, c=checkout, t=tmp_path)] == []
    assert f"use {copy}/src/app.py," in write_reason(gate, checkout / "src/app.py")
    assert f"run it in {copy}/src," in reason(gate, "cd {c}/src && make", c=checkout)
    assert gate.check("mcp__shell__run", {"command": "make", "cwd": str(checkout)}).reason
    assert reason(gate, "git -C {c} init", c=checkout)


def test_the_checkout_can_be_read_when_the_copy_is_not_mounted(gate_of, checkout, tmp_path):
    gate = gate_of(mounted=False, checkout=checkout)
    commands = ["cat {c}/src/app.py", "cp -r {c}/src old", "git -C {c} log", "diff -r {c} . > {t}/code/diff"]
    commands += ["cd {c} && cd - && make", "touch {c}-notes", 'cd "$SOMEWHERE" && make', "make -C src"]
    assert [c for c in commands if reason(gate, c, c=checkout, t=tmp_path)] == []


def test_an_owners_command_in_the_checkout_meets_an_objection_only_for_git(gate_of, workspace):
    gate = gate_of(mounted=False)
    build = f"cd {shlex.quote(str(workspace))} && make > build.txt"
    assert git_objection(gate, build) is None
    assert "git is read-only" in git_objection(gate, f"{build} && git commit -am built")
    assert "git's own files" in git_objection(gate, f"{build} && rm .git/index")
