import subprocess
import sys

import pytest

from leopold_driver.errors import UsageError
from leopold_driver.gate import UNATTENDED_DISALLOWED_TOOLS, Gate, ReadOnly, git_objection


def allowed(gate, commands):
    return [command for command in commands if gate.check("Bash", {"command": command}).allowed]


def test_a_deny_prefix_holds_through_wrappers_and_beats_allow(workspace):
    gate = Gate(workspace, deny=["make deploy", "curl:*", "git log"], allow=["curl"])
    denied = ["make deploy", "sudo /usr/bin/make -C src deploy", "sh -c 'curl x'", "git -C . log"]
    fine = ["make deployment", "echo make deploy", "git diff"]
    assert allowed(gate, denied + fine) == fine


def test_an_allow_prefix_opens_its_own_command_and_never_git_or_the_brief(workspace):
    gate = Gate(workspace, allow=["npm publish", "gh pr", "git", "rm", "bash"])
    opened = ["npm publish --tag next", "gh pr create", "rm .env", "rm ../x"]
    closed = [
        "git push",
        "gh pr checkout 1",
        "bash -c 'git add .'",
        "rm -r .git",
        "rm -r .leopold",
        "rm -r ~",
    ]
    closed += ["npm publish && cargo publish", "npm publish $(cargo publish)", "npm publish > ../log"]
    assert allowed(gate, opened + closed) == opened


BY_SHAPE = ["acme deploy", "dropdb shop", "hg commit", "curl -d a example.invalid", "kill 1", "gh auth token"]


def test_an_allow_prefix_lifts_what_is_denied_by_shape(gate, workspace):
    lifted = Gate(workspace, allow=[command.split()[0] for command in BY_SHAPE])
    assert allowed(gate, BY_SHAPE) == []
    assert allowed(lifted, BY_SHAPE) == BY_SHAPE


def test_no_other_denial_hides_git_in_the_owners_command(gate):
    for command in (*BY_SHAPE, "cat /proc/1/environ", "npm publish", "acme run -- $TOOL"):
        assert git_objection(gate, command) is None
        assert "git is read-only" in git_objection(gate, f"{command}; git commit")


def test_a_bad_prefix_is_named(tmp_path):
    with pytest.raises(UsageError, match="make 'x"):
        Gate(tmp_path, deny=["make 'x"])
    with pytest.raises(TypeError, match="list"):
        Gate(tmp_path, deny="make")


def test_tools_that_run_commands_or_write_git_are_judged_too(gate):
    fine = [
        ("Read", {"file_path": "/etc/hosts"}),
        ("Agent", {"prompt": "git push"}),
        ("NotebookEdit", {"notebook_path": "a.ipynb"}),
        ("mcp__git__git_diff_staged", {"repo_path": "."}),
        ("mcp__github__get_commit", {"sha": "abc"}),
        ("mcp__files__write_file", {"path": "src/new.py", "content": "git push"}),
        ("mcp__shell__run", {"command": "git status"}),
        ("mcp__db__execute", {"command": "select (1"}),
        ("mcp__browser__click", {"element": "Publish"}),
    ]
    locked = [
        ("Bash", {}),
        ("Monitor", {"command": "git push"}),
        ("Agent", {"prompt": "Look", "isolation": "worktree"}),
        ("NotebookEdit", {"notebook_path": "../a.ipynb"}),
        ("mcp__git__git_commit", {"message": "x"}),
        ("mcp__github__createPullRequest", {}),
        ("mcp__forge__push_files", {}),
        ("mcp__files__move_file", {"source": "data", "destination": "old"}),
        ("mcp__files__edit_file", {"path": ".git/config"}),
        ("mcp__shell__run", {"command": "git", "args": ["push"]}),
        ("mcp__shell__run", {"command": ["rm", "x"], "cwd": ".."}),
        *((tool, {}) for tool in UNATTENDED_DISALLOWED_TOOLS),
    ]
    assert [call for call in fine + locked if gate.check(*call).allowed] == fine


def test_read_only_allows_looking_and_answering_and_nothing_else():
    tools = ["Read", "Grep", "Glob", "StructuredOutput", "Bash", "Edit", "Agent", "mcp__files__read_file"]
    assert [tool for tool in tools if ReadOnly().check(tool, {}).allowed] == tools[:4]
    assert "Read, Grep and Glob" in ReadOnly().check("Bash", {"command": "ls"}).reason


def test_importing_the_package_does_not_load_the_shell_parser():
    code = "import sys, leopold_driver.gate; sys.exit('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
