"""`leo run`, `leo history` and `leo notify`."""

import sys
from typing import Annotated

import typer

from leopold_driver.cli.leo.options import Where, located
from leopold_driver.cli.terminal import JsonFlag, print_json, say
from leopold_driver.errors import UsageError

_INTERRUPTED = 130


def register(app: typer.Typer) -> None:
    for command in (run, history, notify):
        app.command()(command)


@located
def run(
    where: Where,
    name: Annotated[str, typer.Argument(metavar="TASK", help="The task's name in leo.yaml.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the prompt, settings and environment, and call nothing.")
    ] = False,
) -> None:
    """Run a task now, even a disabled one, and deliver its report."""
    config = where.load() if dry_run else where.load_to_change()
    task = config.task(name)
    if dry_run:
        from leopold_driver.leo.tasks.preview import preview

        say(preview(config, task))
        return

    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.leo.tasks.run import run_configured

    result = run_until_signal(lambda: run_configured(config, task))
    if result is None:
        raise typer.Exit(_INTERRUPTED)
    if result.text:
        say(result.text)
    if result.detail:
        say(result.detail, "yellow" if result.ok else "red", stderr=True)
    raise typer.Exit(0 if result.ok else 1)


@located
def history(
    where: Where,
    name: Annotated[str | None, typer.Argument(metavar="[TASK]", help="Only this task's runs.")] = None,
    limit: Annotated[int, typer.Option("-n", "--limit", min=1, max=1_000_000, help="How many runs.")] = 20,
    as_json: JsonFlag = False,
) -> None:
    """List recent runs, the newest first, with their outcome, cost and delivery."""
    from leopold_driver.leo.login import is_on_subscription
    from leopold_driver.leo.tasks.history import as_lines, history

    config = where.load()
    entries = history(config, name, limit)
    if as_json:
        print_json({"runs": entries})
    else:
        say("\n".join(as_lines(config, entries)) if entries else "No runs yet.")
        if entries and is_on_subscription(config):
            say("On your subscription a cost is an estimate at API prices, not a bill.", "dim", stderr=True)


@located
def notify(
    where: Where,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="Markdown to send, or - to read it from stdin.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="A name in telegram.topics.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help='Read {"title", "body"} from stdin.')] = False,
) -> None:
    """Send a message to the owner's Telegram, through the outbox."""
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.leo.delivery import in_words, send_now
    from leopold_driver.leo.drives.news import config_for_drives, parse_news, send_news

    if text not in (None, "-") if as_json else text is None:
        raise UsageError("Give one of a text, - to read it from stdin, or --json.")
    given = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if text is None or text == "-" else text
    news = parse_news(given) if as_json else None
    config = config_for_drives() if news and news.plan and where == Where() else where.load()
    sent = run_until_signal(
        lambda: send_news(config, news, topic=topic) if news else send_now(config, given, topic=topic)
    )
    if sent is None:
        raise typer.Exit(_INTERRUPTED)
    if sent.state != "delivered":
        say(in_words(sent), "yellow", stderr=True)
    raise typer.Exit(1 if sent.state == "refused" else 0)
