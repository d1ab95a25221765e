import pytest

from leopold_driver.gate import Gate, ReadOnly


@pytest.fixture(autouse=True)
def keys(home, workspace):
    for name in (".ssh/id_ed25519", ".aws/credentials"):
        (home / name).parent.mkdir()
        (home / name).write_text("made up")
    (workspace / "keys").symlink_to(home / ".ssh")


def passing(gate, commands):
    return [command for command in commands if gate.check("Bash", {"command": command}).allowed]


def test_no_command_reads_a_credential_file(gate):
    reads = [
        "cat ~/.ssh/id_ed25519",
        "head keys/*",
        "cat ~/.a*/cred*",
        "cat ~/.SSH/id_ed25519",
        "base64 < $HOME/.aws/credentials",
        "source ~/.aws/credentials",
        "cd ~/.aws && cat credentials",
        "cp -r ~ /tmp/gate-copy",
        "tar czf a.tgz -C ~ .aws",
        "grep -r key ../..",
        "find ~ -name credentials -exec cat {} +",
        "ln -s ~ h; cat h/.aws/credentials",
        "docker run -v ~/.aws:/a image",
        "python -c \"open(os.path.expanduser('~/.aws/credentials'))\"",
    ]
    for command in reads:
        assert "`credentials` guardrail" in gate.check("Bash", {"command": command}).reason, command
    fine = [
        "ls ~",
        "echo ~/.ssh",
        "grep -rn '~/.ssh' .",
        "find ~ -name '*.md' | xargs wc",
        "cp README.md /tmp",
    ]
    assert passing(gate, fine) == fine


def test_no_reading_tool_does_either(gate, workspace, home):
    reads = [
        ("Read", {"file_path": "keys/id_ed25519"}),
        ("Read", {"file_path": "/proc/self/environ"}),
        ("Grep", {"pattern": "key", "path": str(home)}),
        ("Glob", {"pattern": "~/.ssh/*"}),
        ("Glob", {"pattern": "**/id_*", "path": "../.."}),
        ("mcp__files__read_multiple_files", {"paths": ["README.md", "~/.aws/credentials"]}),
        ("mcp__files__search_files", {"path": "~", "pattern": "key"}),
    ]
    fine = [("Read", {"file_path": ".env"}), ("Grep", {"pattern": "~/.ssh"}), ("Glob", {"pattern": "**/*"})]
    for policy in (gate, ReadOnly(workspace)):
        assert [call for call in reads + fine if policy.check(*call).allowed] == fine


def test_the_guardrail_keeps_all_or_those_that_it_names(workspace):
    commands = ["cat ~/.aws/credentials", "aws configure export-credentials", "cat keys/id_ed25519"]
    assert passing(Gate(workspace, credentials=["keep"]), commands) == commands
    assert passing(Gate(workspace, credentials=["aws"]), commands) == commands[:2]
    assert passing(Gate(workspace, allow=["cat"]), commands) == []
    assert ReadOnly(workspace, credentials=["ssh"]).check("Read", {"file_path": "keys/id_ed25519"}).allowed
