import json
import os

import pytest

from leo_rig import Leo
from leopold_driver import UsageError
from leopold_driver.gate.rules.tools import FILE_TOOLS, SHELL_TOOLS
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.config.tool_rules import tool_rule
from leopold_driver.leo.permissions.rules import READERS

TOKEN = "123456:made-up-token-for-these-tests-0123456"
BOT = {"bot_token": TOKEN, "chat_id": "1", "api_url": "http://127.0.0.1:1"}


def policy(home, **task):
    """The scratch Leo, and a function from a call to `allowed`, `ask` or `never`."""
    leo = Leo(home, BOT, **task)
    leo.write("config/mcp-servers.json", json.dumps({"mcpServers": {"files": {"command": "true"}}}))
    leo.write("state/env", "ANTHROPIC_API_KEY=made-up\n")
    leo.write("daily/today.md", "Calm.\n")
    leo.write("backup.txt", leo.read("leo.yaml"))
    (leo.workspace / "link").symlink_to(leo.path)
    (leo.workspace / "out").symlink_to(home)
    os.link(leo.path, leo.workspace / "hard")
    leo.permissions = prepare_agent(leo.config, leo.config.task("heartbeat")).permissions

    def rule(tool, **fields):
        ruling = leo.permissions.check(tool, fields)
        return "allowed" if ruling.allowed else "ask" if ruling.askable else "never"

    return leo, rule


def writes(rule, expected):
    return {path: rule("Write", file_path=path) for path in expected}


def commands(rule, expected):
    return {command: rule("Bash", command=command) for command in expected}


def test_by_default_a_task_writes_in_its_workspace_and_memory_but_cannot_raise_its_permissions(home):
    _, rule = policy(home)
    expected = {
        **dict.fromkeys(["daily/new.md", "HEARTBEAT.md", "~/.claude/agent-memory/leo/MEMORY.md"], "allowed"),
        **dict.fromkeys(["~/.bashrc", "../x", "out/x", ".git/hooks/pre-commit"], "ask"),
        **dict.fromkeys(["leo.yaml", "LEO.yaml", "link", "hard", "daily/../leo.yaml", "state/x"], "never"),
        **dict.fromkeys(["config/mcp-servers.json", ".mcp.json", "a/.claude/settings.json"], "never"),
        **dict.fromkeys(["~/.claude/agents/leo.md", "~/.claude/agent-memory/other/MEMORY.md"], "never"),
        **dict.fromkeys(["reports/leo.yaml", "~/.claude/agent-memory/leo/leo.yaml"], "never"),
        **dict.fromkeys(["CLAUDE.md", "~/.claude.json", "out/.claude/settings.json"], "never"),
    }
    assert writes(rule, expected) == expected


def test_by_default_a_task_reads_and_uses_the_web_and_its_own_servers(home):
    leo, rule = policy(home)
    assert rule("Read", file_path="daily/today.md") == rule("Grep", pattern="x") == "allowed"
    assert rule("WebFetch", url="https://example.invalid") == rule("mcp__files__send") == "allowed"
    assert rule("mcp__filesystem__send") == rule("Agent") == rule("Bash", command="ls") == "ask"
    assert rule("mcp__files__write_file", path="state/leo.db") == "never"
    reason = leo.permissions.check("Bash", {"command": "git log -3"}).reason
    assert 'allowed_tools: ["Bash(git log:*)"]' in reason


def test_a_task_cannot_write_the_prompt_of_one_that_may_do_more(home):
    task = {"schedule": "0 9 * * *", "prompt_file": "HEARTBEAT.md"}
    tasks = {"heartbeat": task, "strong": task | {"prompt_file": "STRONG.md", "allowed_tools": ["Bash"]}}
    _, rule = policy(home, sections={"tasks": tasks})
    expected = {"STRONG.md": "never", "HEARTBEAT.md": "allowed"}
    assert writes(rule, expected) == expected


@pytest.mark.parametrize("settings", [{"bypass_permissions": True}, {"allowed_tools": ["Bash", "Read"]}])
def test_no_setting_puts_the_token_in_reach(home, settings):
    _, rule = policy(home, **settings)
    for path in ("leo.yaml", "link", "hard", "backup.txt", "out/my leo/leo.yaml", "state/env"):
        assert rule("Read", file_path=path) == rule("Grep", path=path) == "never", path
        assert rule("Edit", file_path=path) == rule("mcp__files__read", paths=[path]) == "never", path
    denied = [
        "cat leo.yaml",
        "cat *.yaml",
        "f=leo; cat $f.yaml",
        "base64 < link",
        "cd state && cat env",
        "sh -c 'head ~/my\\ leo/leo.yaml'",
        "echo leo.yaml | xargs cat",
        "find . -name '*.yaml' -exec cat {} +",
        "grep -rn token",
        "rg token ..",
        "tar cf - .",
        "dd if=leo.yaml",
        "python3 -c \"print(open('leo.yaml').read())\"",
        "git commit -m x; cat leo.yaml",
        "cat leo.yaml; )(",
    ]
    allowed = ["ls -l leo.yaml", "grep -rn Calm daily", "cat daily/*.md", "ls | rg x", "cp daily/today.md ."]
    expected = dict.fromkeys(denied, "never") | dict.fromkeys(allowed, "allowed")
    assert commands(rule, expected) == expected


def test_a_prefix_rule_must_cover_every_command(home):
    _, rule = policy(home, allowed_tools=["Bash(git log:*)", "Bash(head *)", "Bash(date)", "Bash(uv run:*)"])
    allowed = ["git log", "git log -3 | head -1", "cd daily && date > now", "uv run pytest"]
    joined = [f"git log {joiner} touch x" for joiner in ("&&", "||", ";", "|", "&", "\n")]
    others = ["git logs", "date -s 1", "./git log", "git log $(touch x)", "git log `id`", "head <(id)"]
    disguised = ["GIT_PAGER=id git log", "PATH=.; date", "date() { id; }; date", "date > ~/.bashrc"]
    expected = dict.fromkeys(allowed, "allowed") | dict.fromkeys(joined + others + disguised, "ask")
    expected["date > config/mcp-servers.json"] = "never"
    assert commands(rule, expected) == expected


def test_allowed_bash_stays_behind_the_git_gate_and_away_from_the_config(home):
    _, rule = policy(home, allowed_tools=["Bash"])
    expected = {"git status": "allowed", "git push": "ask", "rm -r config": "never", "mv state s": "never"}
    assert commands(rule, expected) == expected


def test_bypass_allows_everything_but_what_is_disallowed(home):
    disallowed = ["Bash(git push:*)", "mcp__files", "WebFetch(domain:*.invalid)", "Read(~/private/**)"]
    _, rule = policy(home, bypass_permissions=True, disallowed_tools=disallowed)
    expected = dict.fromkeys(["git commit -m x", "touch ~/x", "rm config/mcp-servers.json"], "allowed")
    denied = ["ls && git push", "env git -C . push", "sh -c '/usr/bin/git push'", "cat ~/private/a"]
    expected |= dict.fromkeys(denied, "never")
    assert commands(rule, expected) == expected
    assert rule("mcp__files__list") == rule("WebFetch", url="https://A.invalid./x") == "never"
    assert rule("Read", file_path="out/private/a") == "never"
    assert rule("mcp__other__list") == rule("WebFetch", url="http://127.0.0.1/") == "allowed"


def test_rules_name_folders_servers_and_skills(home):
    _, rule = policy(home, allowed_tools=["Edit(~/notes/**)", "Edit(~/**/*.txt)", "mcp__mail", "Skill(pdf)"])
    expected = {"~/notes/a/b.md": "allowed", "~/a.txt": "allowed", "~/notes2/a": "ask", "~/notes/../a": "ask"}
    assert writes(rule, expected) == expected
    assert rule("mcp__mail__send") == rule("Skill", skill="pdf") == "allowed"
    assert rule("mcp__mailer__send") == rule("Skill", skill="ship") == "ask"


@pytest.mark.parametrize(("mode", "write"), [("plan", "never"), ("dontAsk", "allowed")])
def test_some_modes_never_ask(home, mode, write):
    _, rule = policy(home, permission_mode=mode)
    assert (rule("Write", file_path="a.md"), rule("Bash", command="ls")) == (write, "never")


def test_an_agent_with_a_shell_cannot_have_leo_raise_its_permissions(home):
    leo, rule = policy(home, allowed_tools=["Bash"])
    changing = [
        *("leo setup --mcp x=sh", "leo -c other.yml tick", "leo run strong", "leo -w list cron remove"),
        *("env -u LEO_RESTRICTED ~/bin/leo task add x --prompt --help", "sh -c 'leo chat start'"),
        *("python3 -m leopold_driver.cli.leo task enable x", "uv run leo migrate"),
    ]
    harmless = [
        "leo notify run",
        "leo -w . history",
        "leo task list",
        "leo run x --dry-run",
        "leo setup --help",
    ]
    expected = dict.fromkeys(changing, "never") | dict.fromkeys([*harmless, "echo leo setup"], "allowed")
    assert commands(rule, expected) == expected
    assert prepare_agent(leo.config).options.confinement.env["LEO_RESTRICTED"]
    free = Leo(home, bypass_permissions=True).config
    agent = prepare_agent(free, free.task("heartbeat"))
    assert "LEO_RESTRICTED" not in agent.options.confinement.env
    assert agent.permissions.check("Bash", {"command": "leo run other"}).allowed


@pytest.mark.parametrize(
    ("more", "profile"),
    [
        ({"bypass_permissions": True}, "never"),
        ({"channels": ["plugin:slack@market"]}, "never"),
        ({"workspace": "../elsewhere"}, "never"),
        ({"workspace": "served"}, "never"),
        ({"workspace": "daily"}, "allowed"),
    ],
)
def test_the_profile_is_closed_while_another_task_may_do_more(home, more, profile):
    task = {"schedule": "0 9 * * *", "prompt": "Hello"}
    leo, rule = policy(home, sections={"tasks": {"heartbeat": task, "other": task | more}})
    leo.write("served/config/mcp-servers.json", "{}")
    leo.permissions = prepare_agent(leo.config, leo.config.task("heartbeat")).permissions
    assert rule("Write", file_path="USER.md") == profile


def test_a_copy_of_the_token_cannot_be_read_in_pieces(home):
    leo, rule = policy(home, bypass_permissions=True)
    leo.write("reports/old/token", TOKEN)
    assert (
        rule("Grep", path="reports", **{"-o": True}) == rule("Bash", command="grep -ro . reports") == "never"
    )
    assert rule("Grep", path="daily/today.md", **{"-o": True}) == rule("Grep", path="reports") == "allowed"


def test_the_owners_logins_need_bypass(home):
    leo, rule = policy(home, allowed_tools=["Bash", "Read"])
    leo.write(home / ".ssh/id", "made-up")
    for path in ("~/.claude/.credentials.json", "~/.ssh/id", "out/.SSH/id", "config/mcp-servers.json"):
        assert rule("Read", file_path=path) == rule("Bash", command=f"cat {path}") == "never", path
    assert rule("Bash", command="tar c config") == "never"
    free = Leo(home, bypass_permissions=True).config
    assert (
        prepare_agent(free, free.task("heartbeat"))
        .permissions.check("Read", {"file_path": "~/.ssh/id"})
        .allowed
    )


def test_a_workspace_that_is_the_home_leaves_out_what_other_programs_run(home):
    _, rule = policy(home, workspace=str(home), allowed_tools=["Bash"])
    closed = [".bashrc", ".config/systemd/user/a.service", "Library/LaunchAgents/a.plist", ".vimrc", "bin/ls"]
    expected = dict.fromkeys(closed, "ask")
    expected |= dict.fromkeys(["notes/.a.md", ".claude/agent-memory/leo/MEMORY.md"], "allowed")
    assert writes(rule, expected) == expected
    assert rule("Bash", command="echo id >> .zshrc") == "ask"


def test_a_rule_that_cannot_be_read_is_an_error(home):
    with pytest.raises(UsageError, match=r"disallowed_tools.*Bash\(rm"):
        policy(home, disallowed_tools=["Bash(rm"])


def test_a_tool_is_known_in_any_letter_case(home):
    _, rule = policy(
        home, allowed_tools=["bash(date)"], disallowed_tools=["write", "WEBSEARCH", "MCP__Files"]
    )

    assert commands(rule, ["date", "uptime"]) == {"date": "allowed", "uptime": "ask"}
    assert {rule("Write", file_path="a"), rule("WebSearch", query="a"), rule("mcp__files__read")} == {"never"}


@pytest.mark.parametrize("tool", [*READERS, *FILE_TOOLS, *SHELL_TOOLS])
def test_each_tool_that_takes_a_path_or_a_command_is_respelt(tool):
    assert tool_rule(f"{tool.lower()}(a)") == f"{tool}(a)"
