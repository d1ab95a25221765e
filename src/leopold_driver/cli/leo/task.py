"""`leo task`."""

import shlex
import time
from typing import Annotated

import typer
from typer import Argument, Option

from leopold_driver.cli.leo.options import Where, located, remember
from leopold_driver.cli.terminal import new_app, say
from leopold_driver.errors import LeopoldError, UsageError, explain
from leopold_driver.leo.config import Config, Task, load_config

TaskName = Annotated[str, Argument(metavar="TASK", help="The task's name, as `leo task list` shows it.")]

_STYLES = {"STATE": "bold", "enabled": "", "disabled": "dim"}


def register(app: typer.Typer) -> None:
    task = new_app("List and change the tasks in leo.yaml.")
    task.callback(help=task.info.help)(remember)
    task.command("list")(show)
    for command in (add, enable, disable, remove):
        task.command()(command)
    app.add_typer(task, name="task")


@located
def show(where: Where) -> None:
    """Show every task, and what is wrong with those that fail, are blind or cannot run."""
    from rich.cells import cell_len

    config = where.load()
    if not (config.tasks or config.broken):
        say("There are no tasks. Add one with `leo task add`.")
        return
    troubles = _troubles(config)
    rows = [
        ("TASK", "STATE", "SCHEDULE", "MODEL", "NEXT RUN"),
        *(_row(task, troubles.get(task.name, "")) for task in config.tasks.values()),
        *((name, "broken", "-", "-", "-") for name in config.broken),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        say("  ".join(cells).rstrip(), _STYLES.get(row[1], "red"))
    for name, trouble in troubles.items():
        say(f"{name} is {trouble}", "red")
    for problem in config.broken.values():
        say(problem, "red", stderr=True)


@located
def add(
    where: Where,
    name: Annotated[str | None, Argument(metavar="[NAME]", help="What to call the task.")] = None,
    schedule: Annotated[str | None, Option(help='When it runs, as in "30 7 * * MON-FRI".')] = None,
    at: Annotated[str | None, Option(help='Run once instead, as in "2030-01-31 09:00".')] = None,
    timezone: Annotated[str | None, Option(help="The zone of its times, such as Europe/Paris.")] = None,
    prompt: Annotated[str | None, Option(help="What to do. With --prompt-file, it is saved there.")] = None,
    prompt_file: Annotated[str | None, Option(help="A file in the workspace, made if missing.")] = None,
    message: Annotated[str | None, Option(help="Send these words instead, with no model.")] = None,
    command: Annotated[str | None, Option(help="Send what this prints instead, with no model.")] = None,
    precheck: Annotated[str | None, Option(help="A command to run first. No output skips the run.")] = None,
    model: Annotated[str | None, Option(help="The model, if not the default.")] = None,
    max_turns: Annotated[int | None, Option(help="The most turns for one run.")] = None,
    timeout: Annotated[str | None, Option(help="The most time for one run, such as 10m.")] = None,
    budget_usd: Annotated[float | None, Option(help="The most that one run may cost.")] = None,
    topic: Annotated[str | None, Option(help="The Telegram topic for its reports.")] = None,
    silent: Annotated[bool | None, Option(help="Send nothing when there is nothing to report.")] = None,
    notify_on_fail: Annotated[bool | None, Option(help="Tell you when a run fails.")] = None,
    enabled: Annotated[bool, Option("--enabled/--disabled", help="Whether its schedule is on.")] = True,
) -> None:
    """Add a task. If the name, the schedule or the prompt is missing, it asks."""
    from leopold_driver.leo.config import adding

    if sum(map(bool, (prompt or prompt_file, message, command))) > 1:
        raise UsageError("Give only one of a prompt, --message and --command.")
    config = where.load_to_change()
    flags = {
        "schedule": schedule,
        "at": at,
        "timezone": timezone,
        "prompt_file": prompt_file,
        "prompt": prompt,
        "message": message,
        "command": command,
        "precheck": precheck,
        "model": model,
        "max_turns": max_turns,
        "timeout": timeout,
        "budget_usd": budget_usd,
        "topic": topic,
        "silent": silent,
        "notify_on_fail": notify_on_fail,
        "enabled": enabled,
    }
    new = adding.NewTask(name, {key: value for key, value in flags.items() if value not in (None, "")})
    if new.missing:
        from leopold_driver.cli.dialogue import Terminal
        from leopold_driver.cli.signals import run_until_signal

        answered = run_until_signal(lambda: adding.complete(new, config, Terminal()))
        if answered is None:
            raise typer.Exit(130)
        new = answered
    made = adding.create(new, config)
    task = load_config(config.path, where.workspace).task(new.name or "")
    _announce("Added", task)
    if made:
        say(f"Its prompt is in {made}." if new.fields.get("prompt") else f"Write its prompt in {made}.")
    say(f"Try it with `leo run {shlex.quote(task.name)}`. Schedules need `leo cron install`, once.")


@located
def enable(where: Where, name: TaskName) -> None:
    """Run the task on its schedule."""
    from leopold_driver.leo.config import edit

    edit.set_enabled(where.file_to_change(), name, True)
    _announce("Enabled", where.load().task(name))


@located
def disable(where: Where, name: TaskName) -> None:
    """Keep the task, but do not run it on its schedule."""
    from leopold_driver.leo.config import edit

    edit.set_enabled(where.file_to_change(), name, False)
    say(f"Disabled {name}.", "green")


@located
def remove(where: Where, name: TaskName) -> None:
    """Take the task out of leo.yaml. Its prompt file, log and history stay."""
    from leopold_driver.leo.config import edit

    edit.remove_task(where.file_to_change(), name)
    say(f"Removed {name}.", "green")


def _announce(verb: str, task: Task) -> None:
    from leopold_driver.leo.schedule import in_words

    say(f"{verb} {task.name}: {in_words(task)}.", "green")
    if not task.enabled:
        say(f"It is disabled until `leo task enable {shlex.quote(task.name)}`.")
    elif upcoming := _next_run(task):
        say(f"Next run: {upcoming}.")
    else:
        say("That time has passed.", "yellow")


def _troubles(config: Config) -> dict[str, str]:
    """Of the tasks that fail or are blind. The list is of use even when the database is not."""
    from leopold_driver.leo.tasks import health

    try:
        troubles = {name: health.trouble(config, name) for name in config.tasks}
    except LeopoldError as error:
        say(f"Whether the tasks work is not known. {explain(error)}", "red", stderr=True)
        return {}
    return {name: trouble for name, trouble in troubles.items() if trouble}


def _row(task: Task, trouble: str) -> tuple[str, ...]:
    model = task.settings.model if task.calls_model else "-"
    if not task.enabled:
        return task.name, "disabled", task.schedule or "once", model, "-"
    # A trouble's first word is "failing" or "blind".
    state = trouble.partition(" ")[0] or "enabled"
    return task.name, state, task.schedule or "once", model, _next_run(task) or "-"


def _next_run(task: Task) -> str | None:
    from leopold_driver.leo.schedule import local_time, next_run

    due = next_run(task, time.time())
    return None if due is None else f"{local_time(due, task.timezone)} ({task.timezone})"
