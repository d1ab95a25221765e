"""`leo setup`. Each step saves its answers as it ends, and reads what is there for its defaults."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from leopold_driver.errors import LeopoldError, UsageError, explain
from leopold_driver.leo.config import Config, ConfigError, find_config, load_config
from leopold_driver.leo.config.edit import set_values
from leopold_driver.leo.config.load import FILE_NAME, absolute
from leopold_driver.leo.memory.persona import read_text
from leopold_driver.leo.memory.watched import make_private
from leopold_driver.leo.schedule import crontab
from leopold_driver.leo.service import control
from leopold_driver.leo.service.status import ChatStatus
from leopold_driver.leo.setup import answers, mcp, workspace
from leopold_driver.leo.setup.answers import Answers
from leopold_driver.leo.setup.cost import budget_in_words, forecast
from leopold_driver.leo.setup.questions import Questions
from leopold_driver.leo.setup.starters import STARTERS, add_starter
from leopold_driver.leo.setup.telegram import connect_telegram, send_test
from leopold_driver.leo.setup.voice import set_up_voice
from leopold_driver.leo.setup.wording import closing, shown
from leopold_driver.leo.setup.workspace import PERSONALITIES
from leopold_driver.leo.tasks.silence import is_empty_checklist
from leopold_driver.person import PersonLeft


async def set_up(questions: Questions, given: Answers) -> bool:
    """Whether each step that was wanted worked. One that fails does not hold up those after it."""
    given = _checked(given)
    config = await _home(questions, given)
    failures = []
    for title, step in (
        ("Personality", _personality),
        ("About you", _profile),
        ("Telegram", connect_telegram),
        ("Voice", set_up_voice),
        ("MCP servers", _servers),
        ("Tasks", _tasks),
        ("Schedule", _cron),
        ("Test message", send_test),
        ("Chat", _chat),
    ):
        try:
            await step(questions, given, config)
        except PersonLeft:
            raise
        except (LeopoldError, OSError) as error:
            questions.tell(f"**{title} failed.** {explain(error)}")
            failures.append(title)
        config = load_config(config.path)
    make_private(config)
    questions.tell(budget_in_words(config))
    questions.tell(closing(config, failures))
    return not failures


def _checked(given: Answers) -> Answers:
    """A bad flag is refused before anything is written."""

    def parsed(text: str | None, parse: Callable[[str], str]) -> Any:
        return None if text is None else parse(text)

    for topic in given.topics:
        answers.parse_topic(topic)
    for server in given.mcp:
        mcp.parse_server(server, mcp.claude_codes_servers())
    for flag, refused, wanted in (
        ("--no-telegram", given.telegram is False, given.about_telegram or given.chat),
        ("--no-mcp", given.no_mcp, given.mcp),
        ("--no-tasks", given.no_tasks, given.tasks),
    ):
        if refused and wanted:
            raise UsageError(f"{flag} skips a step that another flag answers. Leave one of them out.")
    return replace(
        given,
        personality=parsed(
            given.personality, lambda text: answers.parse_choice("personality", text, PERSONALITIES)
        ),
        timezone=parsed(given.timezone, answers.parse_zone),
        bot_token=parsed(given.bot_token, answers.parse_token),
        api_url=parsed(given.api_url, answers.parse_api_url),
        chat_id=parsed(given.chat_id, answers.parse_chat),
        group_id=parsed(given.group_id, answers.parse_chat),
        tasks=tuple(answers.parse_choice("task", task, STARTERS) for task in given.tasks),
    )


async def _home(questions: Questions, given: Answers) -> Config:
    questions.explain(
        "**Setting up Leo.** Enter takes the answer in brackets. Each step is saved as it ends, "
        "so you can stop with Ctrl-C and run `leo setup` again."
    )
    found = _existing(given)
    name = await questions.text(
        "What is your assistant's name?",
        given.name,
        found.name if found else "leo",
        lambda text: text if found and text == found.name else answers.parse_name(text),
    )
    if found and found.name == name:
        questions.tell(f"Going through `{shown(found.path)}`. What is there stays unless you change it.")
        config = found
    else:

        def located(text: str) -> tuple[Path, Path]:
            folder = answers.parse_workspace(text)
            path = absolute(given.config or folder)
            if not given.config or path.is_dir():
                path /= FILE_NAME
            if path.exists() and (other := load_config(path).name) != name:
                raise UsageError(f'{path} belongs to "{other}". Use that name, or another workspace.')
            return folder, path

        chosen = str(given.workspace) if given.workspace else None
        folder, path = await questions.text("Which folder is its workspace?", chosen, f"~/{name}", located)
        if is_new := not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            agent = {"agent.name": name, "agent.workspace": shown(folder)}
            set_values(path, agent | {"defaults.model": "sonnet", "defaults.max_turns": 15})
        config = load_config(path)
        if is_new and config.agent_file.exists():
            questions.tell(
                f"`{shown(config.agent_file)}` is there already. Agents of one name share their persona and "
                "memory, and only the one installed last has a crontab line."
            )
    workspace.make_folders(config)
    return config


def _existing(given: Answers) -> Config | None:
    try:
        path = find_config(given.config, given.workspace)
    except ConfigError:
        return None
    config = load_config(path)
    if given.config and given.workspace and absolute(given.workspace).resolve() != config.workspace.resolve():
        raise UsageError(f"{path} has its workspace in {config.workspace}. Leave out -w, or edit the file.")
    return config


async def _personality(questions: Questions, given: Answers, config: Config) -> None:
    options, default = PERSONALITIES, "chief-of-staff"
    if config.agent_file.exists():
        options, default = {"keep": f"Leave {shown(config.agent_file)} as it is.", **options}, "keep"
    choice = await questions.one_of("Which personality?", given.personality, default, options)
    if choice != "keep" and (
        copy := workspace.supersede(config.agent_file, workspace.persona(config, choice))
    ):
        questions.tell(f"The agent file that was there is now `{shown(copy)}`.")
    workspace.link_memory(config)


async def _profile(questions: Questions, given: Answers, config: Config) -> None:
    path = config.workspace / "USER.md"
    zone = await questions.text(
        "Which time zone do your schedules follow?",
        given.timezone,
        config.timezone,
        lambda text: text if text == config.timezone else answers.parse_zone(text),
    )
    if zone != config.timezone or given.timezone:
        set_values(config.path, {"defaults.timezone": zone})
    if path.exists():
        about = await questions.text(
            "Anything to add to USER.md? Enter leaves it as it is.", given.about, "", str
        )
        name = f"- Name: {given.user_name}" if given.user_name else ""
        workspace.add_lines(path, [line for line in (name, about) if line])
    else:
        name = await questions.text(
            f"What should {config.name} call you? Enter skips.", given.user_name, "", str
        )
        question = "What should it know about you: your work, what matters now, how you like to be told?"
        about = await questions.text(f"{question} Enter skips.", given.about, "", str)
        workspace.add_file(path, workspace.profile(user_name=name, about=about))


async def _servers(questions: Questions, given: Answers, config: Config) -> None:
    if given.no_mcp or not (given.mcp or questions.asking):
        return
    path, known = mcp.servers_file(config.workspace), mcp.claude_codes_servers()
    present = mcp.read_servers(path)

    def add(text: str) -> None:
        name, server = mcp.parse_server(text, known)
        if mcp.read_servers(path).get(name, server) != server:
            raise UsageError(f'"{name}" is another server already. Change it in `{shown(path)}`.')
        mcp.add_servers(path, {name: server})

    for text in given.mcp:
        add(text)
    if not given.mcp:
        offered = [name for name in known if name not in present]
        questions.explain(
            "**MCP servers** give it your calendar, mail or issue tracker. "
            "Tasks may use all their tools unasked."
            + (f" It has: {', '.join(present)}." if present else "")
            + (f" To copy one of Claude Code's, type its name: {', '.join(offered)}." if offered else "")
        )
        await questions.several("A server to add, as NAME=COMMAND or NAME=URL? Enter goes on.", add)


async def _tasks(questions: Questions, given: Answers, config: Config) -> None:
    path = config.workspace / "HEARTBEAT.md"
    workspace.add_file(path, workspace.checklist())
    present = [*config.tasks, *config.broken]
    offered = {name: starter.summary for name, starter in STARTERS.items() if name not in present}
    wanted = [name for name in dict.fromkeys(given.tasks) if name in offered]
    if offered and not (given.tasks or given.no_tasks):
        if present:
            questions.explain(f"**Tasks** that it has: {', '.join(present)}.")
        # A checklist that was lying there must not start to cost money unasked.
        meant = questions.asking or given.checks or is_empty_checklist(read_text(path))
        default = ["heartbeat"] if meant and not present else []
        wanted = await questions.some_of("Which tasks should be added?", default, offered)
    for name in wanted:
        add_starter(config, name)
    add_check = partial(workspace.add_check, path)
    for text in given.checks:
        add_check(text)
    if "heartbeat" in wanted and not given.checks:
        await questions.several("Something for the heartbeat's checklist? Enter goes on.", add_check)


async def _cron(questions: Questions, given: Answers, config: Config) -> None:
    if given.cron is False or not (given.cron or questions.asking):
        return
    if given.cron is None:
        questions.explain(
            "**The schedule** is one line in your crontab. Cron does not see this shell, so your PATH and "
            f"any Claude login variables are saved in `{shown(config.env_file)}`, which only you can read."
        )
    questions.tell(forecast(config))
    verb = "Renew" if crontab.installed(config) else "Install"
    if await questions.confirm(f"{verb} the crontab line?", given.cron, default=True):
        saved = crontab.install(config)
        questions.tell(f"The crontab line is installed. Saved for it: {', '.join(saved)}.")


async def _chat(questions: Questions, given: Answers, config: Config) -> None:
    has_bot = config.telegram is not None and not config.telegram.problem
    if not (has_bot or given.chat) or ChatStatus.read(config).running:
        return
    question = "Start the chat in the background, so that it answers your messages?"
    try:
        is_wanted = await questions.confirm(question, given.chat, default=questions.asking)
    except PersonLeft:
        # It is the last question, and all else is done.
        return
    if not is_wanted:
        return
    status = await anyio.to_thread.run_sync(control.start, config)
    if not status.well:
        raise LeopoldError(f"{' '.join(status.describe(config))} `leo chat status` shows how it goes on.")
    questions.tell("The chat is running. `leo chat start --daemon` keeps it running after a reboot.")
