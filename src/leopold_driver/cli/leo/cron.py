"""`leo cron` and `leo tick`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from leopold_driver.cli.leo.options import Where, located, remember
from leopold_driver.cli.terminal import new_app, say
from leopold_driver.leo.config import load_config
from leopold_driver.leo.config.env import remarks_on_capture
from leopold_driver.leo.config.salvage import keep_last_good, salvage
from leopold_driver.leo.permissions.restriction import refuse_if_restricted

LogOption = Annotated[
    Path | None,
    typer.Option("--log", help="Print nothing, and write an error to this file once while it lasts."),
]


def register(app: typer.Typer) -> None:
    cron = new_app("Run the tasks on their schedules, by way of the system's cron.")
    cron.callback(help=cron.info.help)(remember)
    cron.command()(install)
    cron.command()(remove)
    cron.command("list")(show)
    cron.command(hidden=True)(run_claim)
    cron.command(hidden=True)(flush)
    app.add_typer(cron, name="cron")
    app.command()(tick)


@located
def install(where: Where) -> None:
    """Add one line to your crontab, and save PATH and your Claude login for it."""
    from leopold_driver.leo.schedule import crontab

    config = where.load_to_change()
    saved = crontab.install(config)
    keep_last_good(config)
    say(f"Installed: cron checks {config.name}'s schedules each minute.", "green")
    if saved:
        say(f"Saved {', '.join(saved)} in {config.env_file}. Install again when they change.")
    for problem in (*remarks_on_capture(config), *config.broken.values()):
        say(problem, "yellow", stderr=True)


@located
def remove(where: Where) -> None:
    """Take this agent's block out of your crontab."""
    from leopold_driver.leo.schedule import crontab

    config = where.load_to_change()
    found = crontab.remove(config)
    say(f"Removed {config.name} from the crontab." if found else f"{config.name} is not in the crontab.")


@located
def show(where: Where) -> None:
    """Show each schedule in words, with its next run."""
    from leopold_driver.leo.schedule import crontab, in_words, outlook

    config = where.load()
    now = time.time()
    for task in config.tasks.values():
        say(f"{task.name}: {in_words(task)}", "bold" if task.enabled else "dim")
        say(f"  {outlook(config, task, now)}")
    for name, problem in config.broken.items():
        say(f"{name}: cannot run\n  {problem}", "red")
    if not (config.tasks or config.broken):
        say("There are no tasks. Add one with `leo task add`.")
    if crontab.installed(config):
        say("\nCron is installed.", "green")
    else:
        say("\nCron is not installed for this leo.yaml. Run `leo cron install`.", "yellow")


@located
def tick(where: Where, log: LogOption = None) -> None:
    """Start the tasks that are due, and return. Cron calls this each minute."""
    from leopold_driver.cli.leo.tick import run_tick

    raise typer.Exit(run_tick(where.config, where.workspace, log))


@located
def run_claim(where: Where, number: int) -> None:
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.leo.schedule import ticking

    refuse_if_restricted()
    run_until_signal(lambda: ticking.run_claim(load_config(where.config, where.workspace), number))


@located
def flush(where: Where) -> None:
    from leopold_driver.cli.signals import run_until_signal
    from leopold_driver.leo.delivery import flush_outbox

    # What waits may be the news that the rest of leo.yaml does not load.
    config = salvage(where.config, where.workspace) or load_config(where.config, where.workspace)
    run_until_signal(lambda: flush_outbox(config))
