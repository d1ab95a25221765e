"""The real Claude Code, started in a copy that is not mounted, finds what it finds in the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from leopold_driver.driver.workspace.copy.above import make_room
from leopold_driver.driver.workspace.copy.claude_context import ProjectOptions, project_options
from leopold_driver.git import git
from leopold_driver.session import SessionOptions, Verdict, start_session
from leopold_driver.session.binary import find_binary
from leopold_driver.testing import Say

SERVER = {"command": sys.executable, "args": [str(Path(__file__).parents[2] / "session/mcp_server.py")]}
NO_OPTIONS = ProjectOptions(None, {})


class Anything:
    def check(self, tool, tool_input):
        return Verdict(True)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def servers(*names):
    return {"mcpServers": dict.fromkeys(names, SERVER)}


def hook(mark):
    return {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"echo {mark}"}]}]}}


def copy_of(root, state):
    state.mkdir(parents=True)
    copy = make_room(root, state)
    shutil.copytree(root, copy, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    git("init", cwd=copy)
    return copy


@pytest.fixture
def context(model, monkeypatch):
    """The marks that reach the model, in order, and the MCP servers whose tools it has."""
    monkeypatch.setenv("ENABLE_TOOL_SEARCH", "false")
    model.script = lambda request: Say("Done.")

    async def context(workspace, options=NO_OPTIONS):
        given = SessionOptions(
            workspace, Anything(), mcp_config=options.mcp_config, settings=options.settings
        )
        async with start_session(given) as session:
            await session.ask("Hello.")
        request = model.requests[-1]
        tools = {tool.split("__")[1] for tool in request.tools if tool.startswith("mcp__")}
        return re.findall(r"MARK_(\w+)", request.text), tools

    return context


@pytest.mark.anyio
async def test_a_copy_of_a_monorepo_has_the_checkouts_instructions_skills_servers_and_memory(context, home):
    root = home / "code/team/project"
    for folder in (home, home / "code", root.parent, root, root / "part"):
        name = "home" if folder == home else folder.name
        files = {"CLAUDE.md": "md", "CLAUDE.local.md": "local", ".claude/CLAUDE.md": "dot"}
        files[".claude/rules/style.md"] = "rule"
        write(folder, {path: f"MARK_{name}_{kind}" for path, kind in files.items()})
        write(folder, {".mcp.json": servers(name)})
    write(root / "part/.claude", {"skills/mine/SKILL.md": "---\ndescription: MARK_skill\n---\nText."})
    write(root / "part/.claude", {"settings.local.json": hook("MARK_hook")})
    write(home / "the state", {"CLAUDE.md": "MARK_stray", ".mcp.json": servers("stray")})
    memory = home / ".claude/projects" / re.sub("[^a-zA-Z0-9]", "-", str(root)) / "memory"
    write(memory, {"MEMORY.md": "MARK_memory"})
    entry = servers("local", "off") | {"disabledMcpServers": ["off", "user_off"]}
    entry["disabledMcpjsonServers"] = ["code"]
    write(home, {".claude.json": servers("user_off") | {"projects": {str(root): entry}}})
    git("init", cwd=root)
    before = (home / ".claude.json").read_bytes()

    copy = copy_of(root, home / "the state/1")
    options = project_options(root / "part", copy / "part", home / "the state/1")
    assert (home / ".claude.json").read_bytes() == before
    marks, tools = await context(copy / "part", options)
    assert (marks, tools) == await context(root / "part")
    assert {"code_rule", "team_local", "home_md", "skill", "hook", "memory"} <= set(marks)
    assert tools == {"home", "team", "project", "part", "local"}


@pytest.mark.anyio
async def test_a_copy_of_a_linked_worktree_has_the_main_ones_servers_hooks_and_approved_imports(
    context, home, tmp_path, monkeypatch
):
    main, linked = home / "code/main", home / "code/linked"
    write(main, {"CLAUDE.md": "@inside.md @~/my\\ notes.md `@~/quoted.md`", "inside.md": "MARK_inside"})
    for words in ("init", "add .", "commit -m First", "worktree add ../linked"):
        git(*words.split(), cwd=main)
    write(main, {".claude/settings.local.json": hook("MARK_hook") | {"env": {"TOKEN": "secret"}}})
    write(home, {"my notes.md": "MARK_notes @more.md", "more.md": "MARK_more", "quoted.md": "MARK_quoted"})
    write(home, {"code/CLAUDE.md": "@style.md", "code/style.md": "MARK_style"})
    entry = servers("local") | {"hasClaudeMdExternalIncludesApproved": True}
    write(home, {"config/.claude.json": {"projects": {str(main): entry}}})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "config"))

    copy = copy_of(linked, tmp_path / "state")
    options = project_options(linked, copy, tmp_path / "state")
    assert "secret" not in json.dumps(options.settings)
    for marks, tools in (await context(copy, options), await context(linked)):
        assert (sorted(marks), tools) == (["hook", "inside", "more", "notes", "style"], {"local"})
    assert project_options(linked, linked, tmp_path / "mounted").mcp_config
    assert project_options(main, main, tmp_path / "mounted") == NO_OPTIONS


@pytest.mark.anyio
async def test_a_conversation_resumes_in_a_moved_checkout_once_its_copy_is_gone(model, home):
    write(home, {"project/README.md": ""})
    copy = copy_of(home / "project", home / "state")
    model.script = lambda request: Say("Said in the copy.")
    async with start_session(SessionOptions(copy, Anything())) as session:
        await session.ask("Hello.")
    shutil.rmtree(home / "state")
    moved = (home / "project").rename(home / "moved")
    command = [find_binary(), "--resume", session.session_id, "--print", "Go on."]
    subprocess.run(command, cwd=moved, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    assert "Said in the copy." in model.requests[-1].text
    assert f"directory: {moved}" in model.requests[-1].latest


def test_a_servers_paths_name_the_copy_and_its_secrets_stay_in_a_private_file(home):
    root = home / "project"
    write(root, {"serve": ""})
    arguments = [f"{root}", f"--db={root}/dev.db", f"{root}-old", f"/mnt{root}", f"cd {root}/src && run"]
    files = {"command": f"{root}/serve", "args": arguments, "env": {"TOKEN": "secret", "IN": f"{root}/a"}}
    built = {"command": f"{root}/target/serve"}
    write(home, {".claude.json": {"projects": {str(root): {"mcpServers": {"files": files, "built": built}}}}})
    copy = copy_of(root, home / "the state")
    options = project_options(root, copy, home / "the state")
    arguments = [f"{copy}", f"--db={copy}/dev.db", f"{root}-old", f"/mnt{root}", f"cd '{copy}'/src && run"]
    files = {"command": f"{copy}/serve", "args": arguments, "env": {"TOKEN": "secret", "IN": f"{copy}/a"}}
    assert json.loads(options.mcp_config.read_text()) == {"mcpServers": {"files": files, "built": built}}
    assert options.mcp_config.stat().st_mode & 0o777 == 0o600
    memory = home / ".claude/projects" / re.sub("[^a-zA-Z0-9]", "-", str(root)) / "memory"
    assert options.settings == {"autoMemoryDirectory": str(memory)}


@pytest.mark.parametrize(
    "config", ["{", "[]", '{"projects": 1}', '{"projects": {"ROOT": {"mcpServers": []}}}']
)
def test_nothing_is_carried_over_from_a_damaged_config_or_against_the_owners_choices(home, config):
    root = home / "project"
    write(
        root, {"CLAUDE.md": "@~/unapproved.md", ".claude/settings.local.json": {"autoMemoryDirectory": "~/m"}}
    )
    write(home, {".claude.json": config.replace("ROOT", str(root)), "unapproved.md": "Text."})
    (home / ".claude/projects" / re.sub("[^a-zA-Z0-9]", "-", str(root)) / "memory").mkdir(parents=True)
    copy = copy_of(root, home / "state")
    assert project_options(root, copy, home / "state") == NO_OPTIONS
    assert not (copy.parent / ".claude").exists()


def test_neighbours_are_reached_from_a_copy_and_outlive_it(home):
    files = ["code/team/project/own", "code/team/library/a", "code/team/.git/HEAD", "code/common/b"]
    files += ["code/team/pyproject.toml", "code/team/.venv/c", "code/.venv/d", "code/.claude/rules/e.md"]
    write(home, dict.fromkeys(files, "text"))
    (home / "state").mkdir()
    copy = make_room(home / "code/team/project", home / "state")
    assert (copy.name, os.listdir(copy)) == ("project", [])
    assert sorted(os.listdir(copy.parent)) == ["library", "project", "pyproject.toml"]
    assert (copy / "../../common/b").read_text() == (copy / "../../.venv/d").read_text() == "text"
    shutil.rmtree(home / "state")
    assert [name for name in files if not (home / name).exists()] == []


def test_a_parent_that_is_above_the_copy_too_lends_only_neighbours(home):
    write(home, dict.fromkeys(["project/own", "CLAUDE.md", ".mcp.json", "state/1/x", "library/a"], ""))
    copy = make_room(home / "project", home / "state/1")
    assert sorted(os.listdir(copy.parent)) == [".gitconfig", "library", "project"]


def test_a_crowded_parent_lends_its_folders_first_and_a_temp_folder_lends_nothing(tmp_path, monkeypatch):
    write(tmp_path / "code", dict.fromkeys(["project/own", "z-library/a", *map(str, range(600))], ""))
    names = os.listdir(make_room(tmp_path / "code/project", tmp_path / "one").parent)
    assert "z-library" in names
    assert len(names) < 600
    monkeypatch.setenv("TMPDIR", str(tmp_path / "code"))
    assert os.listdir(make_room(tmp_path / "code/project", tmp_path / "two").parent) == ["project"]
