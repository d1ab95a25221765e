"""What is a credential, and that commands go without."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from leopold_driver import open_session
from leopold_driver.gate.credentials import Credentials
from leopold_driver.gate.hiding import for_claude
from leopold_driver.processes import Confinement
from leopold_driver.testing import Say
from rig import bash, states

TOKEN = "q8Zr2LmX7vKp4TnB9wYc"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def find(home, *setting, workspace=None, **variables):
    return Credentials.find(setting or ["hide"], {"HOME": str(home), **variables}, workspace)


def names(paths, home):
    return {str(path.relative_to(home.resolve())) for path in paths}


def test_variables_are_hidden_by_name_or_shape_but_not_what_a_build_needs(home):
    secret = {
        "GH_TOKEN": "x",
        "ACME_API_KEY": TOKEN,
        "SAME_SECRET": TOKEN,
        "DB": f"pg://a:{TOKEN}@db.acme.io",
    }
    needed = {
        "HTTPS_PROXY": f"http://me:{TOKEN}@proxy.acme.io",
        "PIP_INDEX_URL": f"https://me:{TOKEN}@mirror.acme.io",
        "DATABASE_URL": f"postgres://me:{TOKEN}@localhost:5432/test",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_REGION": "eu-west-1",
        "TOKENIZERS_PARALLELISM": "false",
    }
    assert set(find(home, **secret, **needed).variables) == set(secret)
    assert find(home, "GitHub", "ACME_*", "DB", **secret).variables == ("SAME_SECRET",)
    assert find(home, "keep", **secret) == Credentials()


def test_files_are_found_where_variables_put_them_and_can_be_kept(home):
    files = [".ssh/id", ".ssh/known_hosts", "xdg/gh/hosts.yml", "k/one", "k/two", "work/key", "leo/state/env"]
    write(home, dict.fromkeys(files, ""))
    variables = {
        "XDG_CONFIG_HOME": f"{home}/xdg",
        "KUBECONFIG": f"{home}/k/one:{home}/k/two:/dev/null",
        "GOOGLE_APPLICATION_CREDENTIALS": f"{home}/work/key",
        "GNUPGHOME": str(home),
    }
    found = find(home, workspace=home / "work", **variables)
    assert names(found.files, home) == {".ssh", "xdg/gh", "k/one", "k/two", "leo/state/env"}
    found = find(home, "~/.ssh/known_hosts", "KUBECONFIG", "github", "leo", **variables)
    assert names(found.files, home) == {".ssh/id", "work/key"}


@pytest.mark.parametrize(
    ("name", "text", "is_hidden"),
    [
        (".npmrc", "//r.acme.io/:_authToken=abc", True),
        (".npmrc", "registry=https://r.acme.io\n//r.acme.io/:_authToken=abc", False),
        (".npmrc", "//r.acme.io/:_authToken=${NPM_TOKEN}", False),
        (".m2/settings.xml", "<server><password>abc</password></server>", True),
        (".m2/settings.xml", "<mirror></mirror>\n<password>abc</password>", False),
        (".docker/config.json", '{"auths": {"a": {"auth": "abc"}}}', True),
        (".docker/config.json", '{"auths": {}, "currentContext": "colima"}', False),
        (".claude/settings.json", '{"env": {"GH_TOKEN": "abc"}}', True),
        (".claude/settings.json", '{"env": {"DEBUG": "1"}}', False),
    ],
)
def test_a_settings_file_is_hidden_if_it_has_a_login_and_no_mirror(home, name, text, is_hidden):
    write(home, {name: text})
    assert bool(find(home).files) == is_hidden


@pytest.mark.parametrize(
    ("settings", "variables", "files"),
    [
        ({}, set(), set()),
        ({"env": {"CLAUDE_CODE_USE_BEDROCK": "0"}}, set(), set()),
        ({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, {"AWS_SESSION_TOKEN"}, {".aws"}),
        ({"env": {"CLAUDE_CODE_USE_VERTEX": "1"}}, set(), {".config/gcloud"}),
        ({"env": {"CLAUDE_CODE_USE_FOUNDRY": "1"}}, {"AZURE_CLIENT_SECRET"}, set()),
        ({"apiKeyHelper": "get"}, {"AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET"}, {".aws", ".config/gcloud"}),
    ],
)
def test_claude_code_keeps_a_clouds_login_only_where_it_uses_it(home, settings, variables, files):
    write(home, {".claude/settings.json": json.dumps(settings), ".aws/config": "", ".config/gcloud/a": ""})
    found = find(home, ANTHROPIC_API_KEY="a", AWS_SESSION_TOKEN="b", AZURE_CLIENT_SECRET="c")
    assert set(found.login_variables) == {"ANTHROPIC_API_KEY", *variables}
    assert names(found.login_files, home) == files


@pytest.mark.parametrize(
    ("command", "output", "kept"),
    [
        ("pytest", "E   KeyError: 'ACME_KEY'", "ACME_KEY"),
        ('test -n "$GH_TOKEN"', "", "GH_TOKEN"),
        ("make", "Please run: gh auth login\nOr set the GH_TOKEN variable.", "github"),
        ("make", "Unable to locate credentials", None),
        ("pytest", '    key = os.environ["ACME_KEY"]\nE   assert 1 == 2', None),
    ],
)
def test_advice_names_only_what_is_hidden_and_was_wanted(home, command, output, kept):
    advice = find(home, GH_TOKEN="x", ACME_KEY=TOKEN).advice(command, output)
    assert f"`credentials: {kept}`" in advice if kept else not advice


@pytest.mark.anyio
async def test_commands_and_hooks_go_without_while_a_server_gets_what_it_names(
    home, model, monkeypatch, tmp_path
):
    again = f"export GH_TOKEN={TOKEN} HARMLESS=yes\n"
    hook = {"type": "command", "command": f"env > {home}/hook"}
    settings = {"env": {"NPM_TOKEN": TOKEN}, "hooks": {"SessionStart": [{"hooks": [hook]}]}}
    server = {"command": "sh", "args": ["-c", f"env > {home}/server"], "env": {"ITS": "${GH_TOKEN}"}}
    files = {
        ".bashrc": again,
        "variables": again,
        "prefix": '#!/bin/sh\nOWN_PREFIX=ran exec bash -c "$1"\n',
        ".claude/settings.json": json.dumps(settings),
        ".claude.json": json.dumps({"mcpServers": {"mine": server}}),
    }
    write(home, files)
    (home / "prefix").chmod(0o755)
    monkeypatch.setenv("CLAUDE_CODE_SHELL_PREFIX", str(home / "prefix"))
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(home / "variables"))
    for name in ("GH_TOKEN", "ACME_KEY", "KEPT_KEY"):
        monkeypatch.setenv(name, TOKEN)
    model.script = lambda request: [bash("true && eval : && env > seen"), Say("Done.")]

    async with open_session(cwd=tmp_path, credentials="KEPT_KEY") as session:
        await session.ask("Go.")

    def holders(path: Path):
        secrets = (TOKEN, os.environ["ANTHROPIC_API_KEY"])
        pairs = [line.partition("=") for line in path.read_text().splitlines()]
        return {name for name, _, value in pairs if value in secrets}

    assert holders(tmp_path / "seen") == holders(home / "hook") == {"KEPT_KEY"}
    assert {"HARMLESS=yes", "OWN_PREFIX=ran"} <= set((tmp_path / "seen").read_text().splitlines())
    assert "ITS" in holders(home / "server")
    assert "ACME_KEY" not in holders(home / "server")


def test_setup_has_the_owners_variables_and_a_tool_item_is_told_what_to_keep(project, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    needs = 'test -n "$GH_TOKEN"'
    made = project(f"- [ ] Publish\n  @tool {needs}\n", f"## Setup commands\n- `{needs}`")
    assert states(made.drive()) == ["failed"]
    assert "`credentials: GH_TOKEN`" in made.read(".leopold/REPORT.md")


def test_bash_does_not_read_the_profile_again_when_no_shell_started_the_drive(home):
    write(home, {".bashrc": f"export GH_TOKEN={TOKEN}\n"})
    confinement = for_claude(Confinement(unset=("SHLVL",)), Credentials(("GH_TOKEN",)), home)
    environment = confinement.environment(os.environ)
    command = [environment["CLAUDE_CODE_SHELL_PREFIX"], 'echo "[$GH_TOKEN]"']
    # Claude Code's pipes are sockets, which bash takes for a sign of a remote login.
    ours, theirs = socket.socketpair()
    with ours, theirs:
        assert subprocess.check_output(command, stdin=theirs.fileno(), env=environment) == b"[]\n"
