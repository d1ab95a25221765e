"""`leo setup`, `leo validate` and `leo doctor`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from leopold_driver.cli.leo.options import Where, located
from leopold_driver.cli.terminal import say
from leopold_driver.errors import UsageError
from leopold_driver.leo.permissions.restriction import refuse_if_restricted
from leopold_driver.text import counted


def register(app: typer.Typer) -> None:
    app.command()(setup)
    app.command()(validate)
    app.command()(doctor)


@located
def setup(
    where: Where,
    name: Annotated[str | None, Option(help="The assistant's name. By default leo.")] = None,
    personality: Annotated[
        str | None, Option(help="chief-of-staff (the default), dev-assistant or skeleton.")
    ] = None,
    timezone: Annotated[str | None, Option(help="The schedules' zone. By default this machine's.")] = None,
    user_name: Annotated[str | None, Option(help="What it should call you.")] = None,
    about: Annotated[str | None, Option(help="What it should know about you.")] = None,
    telegram: Annotated[bool | None, Option(help="Connect Telegram, or skip that.")] = None,
    bot_token: Annotated[
        str | None, Option(help="The bot's token. `ps` shows a flag: prefer a file, or TELEGRAM_BOT_TOKEN.")
    ] = None,
    bot_token_file: Annotated[Path | None, Option(help="A file that holds the token.")] = None,
    api_url: Annotated[str | None, Option(help="A self-hosted Bot API server.")] = None,
    chat_id: Annotated[
        str | None, Option(help="Your chat. By default it is found by a one-time code.")
    ] = None,
    group_id: Annotated[str | None, Option(help="A forum group for the tasks' output.")] = None,
    topic: Annotated[
        list[str] | None,
        Option(metavar="NAME[=ID]", help="A topic; with no id it is found by a code. Repeatable."),
    ] = None,
    wait: Annotated[float, Option(min=0, metavar="SECONDS", help="How long to wait for a code.")] = 300,
    voice: Annotated[bool | None, Option(help="Fetch the model for voice notes. Never done unasked.")] = None,
    mcp: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=COMMAND|URL]", help="An MCP server; a bare name copies Claude Code's. Repeatable."
        ),
    ] = None,
    no_mcp: Annotated[bool, Option("--no-mcp", help="Add no MCP server.")] = False,
    task: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="heartbeat (the default), briefing or review. Repeatable."),
    ] = None,
    no_tasks: Annotated[bool, Option("--no-tasks", help="Add no task.")] = False,
    check: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A line for the heartbeat's checklist. Repeatable.")
    ] = None,
    cron: Annotated[bool | None, Option(help="Install the crontab line. Never done unasked.")] = None,
    test_message: Annotated[bool | None, Option(help="Send a test message. Sent if Telegram is on.")] = None,
    chat: Annotated[bool | None, Option(help="Start the chat in the background. Never done unasked.")] = None,
    yes: Annotated[bool, Option("-y", "--yes", help="Ask nothing: take the flags and the defaults.")] = False,
) -> None:
    """Make an assistant, or go through one that is there. Nothing is destroyed.

    Each flag answers a question. With flags and no terminal, nothing is asked."""
    from leopold_driver.cli.dialogue import Terminal
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.leo.setup.answers import Answers
    from leopold_driver.leo.setup.questions import Questions
    from leopold_driver.leo.setup.wizard import set_up
    from leopold_driver.person import PersonLeft

    refuse_if_restricted()
    if bot_token and bot_token_file:
        raise UsageError("Give either --bot-token or --bot-token-file.")
    given = Answers(
        config=where.config,
        workspace=where.workspace,
        name=name,
        personality=personality,
        timezone=timezone,
        user_name=user_name,
        about=about,
        telegram=telegram,
        bot_token=bot_token_file.expanduser().read_text(errors="replace") if bot_token_file else bot_token,
        token_file=bot_token_file.expanduser() if bot_token_file else None,
        api_url=api_url,
        chat_id=chat_id,
        group_id=group_id,
        topics=tuple(topic or ()),
        wait=wait,
        voice=voice,
        mcp=tuple(mcp or ()),
        no_mcp=no_mcp,
        tasks=tuple(task or ()),
        no_tasks=no_tasks,
        checks=tuple(check or ()),
        cron=cron,
        test_message=test_message,
        chat=chat,
    )
    questions = Questions(Terminal(), asking=not yes and (sys.stdin.isatty() or given == Answers()))
    again = "The steps that you finished are saved; run `leo setup` to go on"
    try:
        worked = run_until_signal(lambda: set_up(questions, given))
    except PersonLeft as error:
        raise UsageError(f"{error} {again}, with --yes to take the defaults.") from None
    if worked is None:
        say(f"Stopped. {again}.", "yellow", stderr=True)
    raise typer.Exit({True: 0, False: 1, None: 130}[worked])


@located
def validate(where: Where) -> None:
    """Check leo.yaml and nothing else. It exits 2 if the file or one of its tasks has a fault."""
    config = where.load()
    if config.broken:
        raise UsageError("\n".join(config.broken.values()))
    if config.mistyped:
        raise typer.Exit(2)
    say(f"{config.path} is valid, with {counted(len(config.tasks), 'task')}.", "green")


@located
def doctor(where: Where) -> None:
    """Check the config, tasks, cron's login, budget, Telegram and schedule. It calls no model."""
    from leopold_driver.cli.doctor import show_findings
    from leopold_driver.leo.setup.doctor import examine

    raise typer.Exit(show_findings(examine(where.config, where.workspace)))
