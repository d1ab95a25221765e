"""`leo backup` and `leo restore`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from leopold_driver.cli.leo.options import Where, located
from leopold_driver.cli.terminal import agrees, say
from leopold_driver.leo.config.load import absolute
from leopold_driver.leo.permissions.restriction import refuse_if_restricted
from leopold_driver.text import at_most, counted, listed, one_line

if TYPE_CHECKING:
    from leopold_driver.leo.backup.restoring import InTheWay, Restored

_MOST_SHOWN = 30


def register(app: typer.Typer) -> None:
    app.command()(backup)
    app.command()(restore)


@located
def backup(
    where: Where,
    file: Annotated[Path, Argument(help="The file to write, such as leo.tar.gz.")],
    with_secrets: Annotated[
        bool, Option("--with-secrets", help="Keep the bot's token, the saved login and all keys.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write the config, persona, memory, prompts and database to one file. Leo may be running."""
    from leopold_driver.leo.backup.packing import back_up

    refuse_if_restricted()
    config, file = where.load(), absolute(file)
    record = back_up(config, file, with_secrets=with_secrets, replace=yes)
    say(f"Backed up {config.name} to {file} ({-(-file.stat().st_size // 1000):,} kB).", "green")
    _show_left_out("Left out:", record.left_out)
    if not with_secrets:
        taken = f" They were taken out of: {listed(record.redacted)}." if record.redacted else ""
        say(f"Secrets are left out; --with-secrets keeps them.{taken}")
        return
    say("It holds your secrets, and is not encrypted.", "yellow")
    if Path(os.path.realpath(file)).is_relative_to(config.workspace.resolve()):
        say("Move it out of the workspace, where the agent can read it.", "yellow")


@located
def restore(
    where: Where,
    file: Annotated[Path, Argument(help="A file that `leo backup` wrote.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Set aside what is in the way, without asking.")] = False,
) -> None:
    """Bring a backup up under this home: in the folder that it had there, or in the one that -w names."""
    from leopold_driver.leo.backup import restoring

    def consents(found: "InTheWay") -> bool:
        _show_in_the_way(found)
        return yes or agrees("Go on, and keep aside what would be replaced?")

    refuse_if_restricted()
    done = restoring.restore(absolute(file), where.config, where.workspace, consents)
    if done is None:
        say("Nothing was changed. Add --yes to go on, or name another workspace with -w.")
        raise typer.Exit(1)
    say(f"Restored {done.config.name} in {done.config.workspace}.", "green")
    if done.aside:
        say(f"What was in the way is in {done.aside}. It may hold secrets, so delete it when all is well.")
    _show_left_out("Not in the backup:", done.record.left_out)
    _show_dropped(done)
    _show("Left to do:", [f"{number}. {step}" for number, step in enumerate(done.steps, 1)])


def _show_in_the_way(found: "InTheWay") -> None:
    if found.folder:
        say(f"The workspace would be {found.folder}, which holds other files.", "yellow")
    _show("In the way:", at_most([str(path) for path in found.files], _MOST_SHOWN))


def _show_dropped(done: "Restored") -> None:
    from leopold_driver.leo.schedule import local_time

    dropped, zone = done.dropped, done.config.timezone
    unsent = [f"{each.source}: {one_line(each.file_name or each.text, 100)}" for each in dropped.unsent]
    _show("Dropped unsent, since the old Leo may have sent them:", unsent)
    passed = []
    for task in dropped.reminders:
        words = one_line(task.message or task.prompt or task.command or str(task.prompt_file), 100)
        passed.append(f"{task.name}, {local_time(task.at or 0, zone)}: {words}")
    _show("Their time has passed, so these will not run here:", passed)
    if dropped.unanswered:
        say(f"Left to the old Leo: {counted(dropped.unanswered, 'message')} that it had yet to answer.")


def _show_left_out(heading: str, left_out: dict[str, str]) -> None:
    _show(heading, at_most([f"{path} ({why})" for path, why in left_out.items()], _MOST_SHOWN))


def _show(heading: str, lines: list[str]) -> None:
    if lines:
        say(heading, "bold")
    for line in lines:
        say(f"  {line}")
