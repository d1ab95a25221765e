"""Whether Leo's tasks would run and be delivered, and what to do if not. It sends nothing."""

import getpass
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import anyio

from leopold_driver.database import DatabaseCorruptError, check_whole
from leopold_driver.driver.control.doctor import Finding, Level, examine_claude, examine_login
from leopold_driver.errors import LeopoldError, explain
from leopold_driver.leo.config import Config, load_config
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.delivery import address_of, client_for
from leopold_driver.leo.memory import size
from leopold_driver.leo.memory.persona import load_persona
from leopold_driver.leo.schedule import crontab
from leopold_driver.leo.service.status import ChatStatus
from leopold_driver.leo.service.units import unit_for
from leopold_driver.leo.setup import mcp
from leopold_driver.leo.setup.readiness import examine_budget, examine_tasks
from leopold_driver.leo.setup.voice import examine_voice
from leopold_driver.leo.setup.workspace import memory_file
from leopold_driver.leo.tasks import runs
from leopold_driver.session import find_login
from leopold_driver.session.binary import claude_command
from leopold_driver.telegram import BadToken, Identity, Outbox, TelegramError
from leopold_driver.text import counted, duration, one_line

_CRONS_PATH = "/usr/bin:/bin"
_PATIENCE_SECONDS = 20
_SETUP = "Run `leo setup`, which keeps what is there."


def examine(path: Path | None, workspace: Path | None) -> Iterator[Finding]:
    try:
        config = load_config(path, workspace)
    except (LeopoldError, OSError) as error:
        yield Finding("Config", Level.PROBLEM, explain(error))
        return
    checks: dict[str, Callable[[Config], Iterator[Finding]]] = {
        "Config": _config,
        "Database": _database,
        "Tasks": examine_tasks,
        "File modes": _modes,
        "Agent file": _agent_file,
        "Memory": _memory,
        "MCP servers": _servers,
        "Login": _login,
        "Budget": examine_budget,
        "Telegram": _telegram,
        "Voice": examine_voice,
        "Schedule": _schedule,
        "Chat": _chat,
        "Outbox": _outbox,
    }
    for subject, check in checks.items():
        try:
            yield from check(config)
        except DatabaseCorruptError:
            yield Finding(subject, Level.WARNING, "This cannot be checked while the database is corrupt.")
        except (LeopoldError, OSError) as error:
            yield Finding(subject, Level.PROBLEM, explain(error))


def _config(config: Config) -> Iterator[Finding]:
    yield Finding("Config", Level.FINE, f"{config.path}, for {config.name}")
    told_under_telegram = (config.telegram and config.telegram.problem) or ""
    for notice in config.notices:
        if notice not in told_under_telegram:
            yield Finding("Config", Level.WARNING, notice)
    used = {task.workspace for task in config.tasks.values() if task.enabled}
    for folder in sorted({config.workspace, *used}):
        if not folder.is_dir():
            level = Level.PROBLEM if folder in used else Level.WARNING
            remedy = "Make it, or correct the task's `workspace`."
            if folder == config.workspace:
                remedy = "Correct `agent.workspace`, or run `leo setup` to make it."
            yield Finding("Workspace", level, f"{folder} is not a folder.", remedy)
    if not os.access(
        next(place for place in (config.state, *config.state.parents) if place.exists()), os.W_OK
    ):
        yield Finding("Workspace", Level.PROBLEM, f"{config.state} cannot be written to.", "Make it yours.")


def _database(config: Config) -> Iterator[Finding]:
    try:
        check_whole(config.database)
    except DatabaseCorruptError as error:
        aside = shlex.join(["mv", str(config.database), f"{config.database}.corrupt"])
        yield Finding("Database", Level.PROBLEM, explain(error), aside)


def _modes(config: Config) -> Iterator[Finding]:
    """Loading the config has given notice of leo.yaml and state/env."""
    servers = mcp.servers_file(config.workspace)
    if config.state.is_dir() and config.state.stat().st_mode & 0o077:
        detail = f"Other users may read the logs and messages in {config.state}."
        yield Finding("File modes", Level.WARNING, detail, f"chmod 700 {shlex.quote(str(config.state))}")
    if (
        servers.is_file()
        and servers.stat().st_mode & 0o077
        and b"".join(servers.read_bytes().split()) != b'{"mcpServers":{}}'
    ):
        detail = f"Other users may read any keys in {servers}."
        yield Finding("File modes", Level.WARNING, detail, f"chmod 600 {shlex.quote(str(servers))}")


def _agent_file(config: Config) -> Iterator[Finding]:
    persona, path = load_persona(config), config.agent_file
    if not persona.prompt:
        yield Finding(
            "Agent file", Level.WARNING, f"{path} is missing or empty: there is no persona.", _SETUP
        )
    elif (tools := persona.listed("tools")) and "*" not in tools:
        detail = (
            f"The `tools:` line of {path} limits Claude Code's tools to {one_line(', '.join(tools), 200)}."
        )
        yield Finding("Agent file", Level.WARNING, detail, "Delete the line, unless you mean that.")
    else:
        yield Finding("Agent file", Level.FINE, str(path))


def _memory(config: Config) -> Iterator[Finding]:
    link, memory = config.workspace / "MEMORY.md", memory_file(config)
    if os.path.realpath(link) == os.path.realpath(memory):
        yield Finding("Memory", Level.FINE, str(memory))
    elif link.exists():
        remedy = "Run `leo setup`, which joins the two."
        yield Finding("Memory", Level.WARNING, f"The agent is given {memory}, and never {link}.", remedy)
    else:
        yield Finding("Memory", Level.WARNING, f"{link} is not a link to {memory}.", _SETUP)
    for path, cut in size.cut_memories(config).items():
        yield Finding("Memory", Level.WARNING, f"{path}: {cut}.", size.REMEDY)


def _servers(config: Config) -> Iterator[Finding]:
    path = mcp.servers_file(config.workspace)
    servers, search = mcp.read_servers(path), _crons_environment(config)["PATH"]
    sound = []
    for name, server in servers.items():
        command = str(server.get("command") or "")
        # Claude Code fills in `${...}` itself, and starts a server in the workspace.
        program = str(config.workspace / command) if os.sep in command else command
        if not command and not server.get("url"):
            yield Finding("MCP servers", Level.WARNING, f"{name} has no `command` or `url`.", f"Mend {path}.")
        elif command and "${" not in command and not shutil.which(program, path=search):
            remedy = (
                "Run `leo cron install`, to save this PATH."
                if shutil.which(program)
                else f"Install it, or mend {path}."
            )
            yield Finding(
                "MCP servers", Level.WARNING, f"Under cron, {name} would not find `{command}`.", remedy
            )
        else:
            sound.append(name)
    if sound or not servers:
        yield Finding("MCP servers", Level.FINE, f"{', '.join(sound)} (not started)" if sound else "None.")


def _crons_environment(config: Config) -> dict[str, str]:
    saved = read_env(config)
    search = os.pathsep.join(filter(None, (saved.get("PATH"), _CRONS_PATH)))
    return {"HOME": str(Path.home()), "USER": getpass.getuser(), **saved, "PATH": search}


def _login(config: Config) -> Iterator[Finding]:
    cwd = config.workspace if config.workspace.is_dir() else config.path.parent
    here = examine_claude(cwd, config.login)
    yield (program := next(here))
    if program.level is not Level.FINE:
        return
    bare = _crons_environment(config) | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    crons = examine_login(cwd, config.login, bare)
    if crons.level is not Level.FINE:
        yield _no_login_for_cron(config, next(here))
    elif sys.platform == "darwin" and _is_in_keychain(config, cwd, bare):
        claude = claude_command()
        remedy = f"Run `{claude} setup-token`, export CLAUDE_CODE_OAUTH_TOKEN, and run `leo cron install`."
        yield Finding("Login", Level.WARNING, "It is in the Keychain, which cron may not open.", remedy)
    else:
        yield replace(crons, detail=f"Cron would find a login. {crons.detail}")


def _no_login_for_cron(config: Config, shell: Finding) -> Finding:
    if shell.level is not Level.FINE:
        return replace(shell, remedy=f"{shell.remedy} Then run `leo cron install`.".strip())
    level = Level.PROBLEM if crontab.installed(config) else Level.WARNING
    remedy = f"Run `leo cron install` from this shell, which saves its login in {config.env_file}."
    return Finding("Login", level, "This shell has a login, but cron would have none.", remedy)


def _is_in_keychain(config: Config, cwd: Path, environment: dict[str, str]) -> bool:
    is_billed = find_login(config.login, cwd, environment).is_billed
    return not is_billed and "CLAUDE_CODE_OAUTH_TOKEN" not in environment


def _telegram(config: Config) -> Iterator[Finding]:
    if (telegram := config.telegram) is None:
        yield Finding("Telegram", Level.WARNING, "It is off, so Leo itself delivers nothing.", _SETUP)
        return
    if telegram.problem:
        yield Finding("Telegram", Level.PROBLEM, telegram.problem)
        return
    saved = read_env(config)
    if stale := [
        name for name in config.variables if saved.get(name) != (os.environ.get(name) or saved.get(name))
    ]:
        level = Level.PROBLEM if crontab.installed(config) else Level.WARNING
        detail = f"Cron would not have this shell's {', '.join(stale)}."
        yield Finding("Telegram", level, detail, "Run `leo cron install` from this shell.")
    try:
        bot = anyio.run(_identity, config)
    except BadToken as error:
        yield Finding("Telegram", Level.PROBLEM, f"{error}.", "Or run `leo setup`, which checks the new one.")
    except TelegramError as error:
        yield Finding(
            "Telegram", Level.PROBLEM, f"{error}.", "Check the network, and `telegram.api_url` if set."
        )
    else:
        yield Finding("Telegram", Level.FINE, f"@{bot.username} answers. `leo notify test` tries the chat.")


async def _identity(config: Config) -> Identity:
    async with client_for(config) as client:
        return await client.me()


def _schedule(config: Config) -> Iterator[Finding]:
    if crontab.installed(config):
        yield Finding("Schedule", Level.FINE, "The crontab has the line for this config.")
    elif ChatStatus.read(config).chat:
        yield Finding("Schedule", Level.FINE, "The chat runs the tasks, for as long as it is up.")
    else:
        remedy = "Run `leo cron install`, which also replaces a block that is out of date or the Go Leo's."
        if not shutil.which("crontab"):
            remedy = (
                "Install cron and run `leo cron install`, or have `leo tick` run each minute another way."
            )
        yield Finding("Schedule", Level.WARNING, "No crontab line runs this Leo's tasks.", remedy)


def _chat(config: Config) -> Iterator[Finding]:
    status, log = ChatStatus.read(config), config.state / "chat.log"
    detail = " ".join(status.describe(config))
    if status.running and not status.well:
        yield Finding("Chat", Level.PROBLEM, detail, f"Read {log}.")
    elif status.running:
        yield Finding("Chat", Level.FINE, detail)
    elif (unit := unit_for(config)).path.exists():
        remedy = f"Read {log}, and run `leo chat start --daemon`."
        yield Finding("Chat", Level.PROBLEM, f"It is not running, though {unit.name} is installed.", remedy)
    elif config.telegram:
        # Not a problem, since many use Leo for its tasks alone.
        detail = "It is not running, so nobody reads your messages or your presses of a button."
        yield Finding("Chat", Level.WARNING, detail, "Run `leo chat start`.")


def _outbox(config: Config) -> Iterator[Finding]:
    outbox = Outbox(config.database)
    undelivered = outbox.undelivered()
    turned_away = {entry.id: entry.address.chat_id for entry in outbox.turned_away()}
    for task in config.tasks.values() if turned_away else ():
        latest = next((run for run in runs.recent(config, task.name, 1000) if run.message), None)
        chat = turned_away.get(latest.message or 0) if latest else None
        if latest and config.telegram and chat == address_of(config.telegram, task).chat_id:
            remedy = f"Correct the chat's id or let the bot in, and try `leo run {shlex.quote(task.name)}`."
            yield Finding(
                "Outbox", Level.PROBLEM, f"Chat {chat} does not take {task.name}'s reports.", remedy
            )
    for state, verb, remedy in (
        ("waiting", "waiting", "Mend the cause; each tick tries again."),
        (
            "refused",
            "refused for good",
            f"Mend the cause. A task's reply is also in its log, in {config.state}.",
        ),
    ):
        if entries := [entry for entry in undelivered if entry.state == state]:
            last = entries[-1]
            cause = outbox.delivery(last.id).detail or "not tried yet"
            age = duration(time.time() - last.time)
            detail = f"{counted(len(entries), 'message')} {verb}, the last from {age} ago: {cause}"
            yield Finding("Outbox", Level.WARNING, detail, remedy)
    if not undelivered:
        yield Finding("Outbox", Level.FINE, "Nothing is waiting.")
