"""`leo task`."""

import shlex
import time
from contextlib import suppress
from typing import Annotated

import typer
from typer import Argument, Option

from leopold_driver.cli.leo.options import Where, located, remember
from leopold_driver.cli.terminal import agrees, new_app, say
from leopold_driver.errors import LeopoldError, UsageError, explain
from leopold_driver.leo.config import Config, Task, load_config

TaskName = Annotated[str, Argument(metavar="TASK", help="The task's name, as `leo task list` shows it.")]

_STYLES = {"STATE": "bold", "enabled": "", "disabled": "dim", "ended": "dim"}

# The flags that mean the same to `add` and to `edit`.
_Schedule = Annotated[str | None, Option(help='When it runs, as in "30 7 * * MON-FRI".')]
_At = Annotated[str | None, Option(help='Run once instead, as in "2030-01-31 09:00".')]
_Timezone = Annotated[str | None, Option(help="The zone of its times, such as Europe/Paris.")]
_Message = Annotated[str | None, Option(help="Send these words instead, with no model.")]
_Command = Annotated[str | None, Option(help="Send what this prints instead, with no model.")]
_MaxTurns = Annotated[int | None, Option(help="The most turns for one run.")]
_Timeout = Annotated[str | None, Option(help="The most time for one run, such as 10m.")]
_BudgetUsd = Annotated[float | None, Option(help="The most that one run may cost.")]
_Silent = Annotated[bool | None, Option(help="Send nothing when there is nothing to report.")]
_NotifyOnFail = Annotated[bool | None, Option(help="Tell you when a run fails.")]


def register(app: typer.Typer) -> None:
    task = new_app("List and change the tasks in leo.yaml.")
    task.callback(help=task.info.help)(remember)
    task.command("list")(show)
    for command in (add, edit, enable, disable, remove):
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
        *(_row(config, task, troubles.get(task.name, "")) for task in config.tasks.values()),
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
    schedule: _Schedule = None,
    at: _At = None,
    until: Annotated[str | None, Option(help="The last day or time that it runs.")] = None,
    timezone: _Timezone = None,
    prompt: Annotated[str | None, Option(help="What to do. With --prompt-file, it is saved there.")] = None,
    prompt_file: Annotated[str | None, Option(help="A file in the workspace, made if missing.")] = None,
    message: _Message = None,
    command: _Command = None,
    precheck: Annotated[str | None, Option(help="A command to run first. No output skips the run.")] = None,
    model: Annotated[str | None, Option(help="The model, if not the default.")] = None,
    max_turns: _MaxTurns = None,
    timeout: _Timeout = None,
    budget_usd: _BudgetUsd = None,
    topic: Annotated[str | None, Option(help="The Telegram topic for its reports.")] = None,
    silent: _Silent = None,
    notify_on_fail: _NotifyOnFail = None,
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
        "until": until,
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
    config = load_config(config.path, where.workspace)
    task = config.task(new.name or "")
    _announce("Added", config, task)
    if made:
        say(f"Its prompt is in {made}." if new.fields.get("prompt") else f"Write its prompt in {made}.")
    say(f"Try it with `leo run {shlex.quote(task.name)}`. Schedules need `leo cron install`, once.")


@located
def edit(
    where: Where,
    name: TaskName,
    *,
    schedule: _Schedule = None,
    at: _At = None,
    until: Annotated[str | None, Option(help='The last day or time that it runs, or "never".')] = None,
    timezone: _Timezone = None,
    pause: Annotated[bool, Option("--pause", help="Turn its schedule off.")] = False,
    resume: Annotated[bool, Option("--resume", help="Turn its schedule on.")] = False,
    skip: Annotated[bool, Option("--skip", help="Leave out its next run.")] = False,
    skip_on: Annotated[str | None, Option(help="Leave out the run of this day, or day and time.")] = None,
    unskip: Annotated[bool, Option("--unskip", help="Take back its skips.")] = False,
    prompt: Annotated[str | None, Option(help="What to do. It goes in the prompt file, if any.")] = None,
    add_to_prompt: Annotated[str | None, Option(help="A line to add to its prompt.")] = None,
    prompt_file: Annotated[str | None, Option(help="Another file in its workspace.")] = None,
    message: _Message = None,
    command: _Command = None,
    precheck: Annotated[str | None, Option(help='A command to run first, or "" for none.')] = None,
    model: Annotated[str | None, Option(help='The model, or "" for the default.')] = None,
    max_turns: _MaxTurns = None,
    timeout: _Timeout = None,
    budget_usd: _BudgetUsd = None,
    topic: Annotated[str | None, Option(help='The Telegram topic for its reports, or "" for none.')] = None,
    silent: _Silent = None,
    notify_on_fail: _NotifyOnFail = None,
    interval: Annotated[str | None, Option(help="For the heartbeat section: how often, such as 1h.")] = None,
    start_hour: Annotated[int | None, Option(help="For the heartbeat section: its first hour.")] = None,
    end_hour: Annotated[int | None, Option(help="For the heartbeat section: its last hour.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Change, pause, skip or end a task. It shows the change, and asks first."""
    from leopold_driver.leo import task_changes

    if pause and resume:
        raise UsageError("Give only one of --pause and --resume.")
    flags = {
        "schedule": schedule,
        "at": at,
        "until": until,
        "timezone": timezone,
        "enabled": resume if pause or resume else None,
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
        "interval": interval,
        "start_hour": start_hour,
        "end_hour": end_hour,
    }
    request = task_changes.Request(
        name,
        {key: value for key, value in flags.items() if value is not None},
        add_to_prompt=add_to_prompt or "",
        skip=skip_on or (task_changes.NEXT if skip else ""),
        unskip=unskip,
    )
    if request == task_changes.Request(name):
        raise UsageError(
            "Say what to change, as with --schedule or --pause. `leo task edit -h` has the rest."
        )
    config = where.load_to_change()
    proposal = task_changes.propose(config, request)
    if proposal.change.is_empty:
        say(f"{name} is like that already.")
        return
    say(proposal.words)
    if not (yes or agrees("Make this change?")):
        say("Nothing was changed. --yes makes the change without asking.", "yellow")
        raise typer.Exit(1)
    task_changes.carry_out(config, proposal)
    say(f"Changed {name}.", "green")


@located
def enable(where: Where, name: TaskName) -> None:
    """Run the task on its schedule."""
    from leopold_driver.leo.config.edit import set_enabled

    set_enabled(where.file_to_change(), name, True)
    config = where.load()
    _announce("Enabled", config, config.task(name))


@located
def disable(where: Where, name: TaskName) -> None:
    """Keep the task, but do not run it on its schedule."""
    from leopold_driver.leo.config.edit import set_enabled

    set_enabled(where.file_to_change(), name, False)
    say(f"Disabled {name}.", "green")


@located
def remove(where: Where, name: TaskName) -> None:
    """Take the task out of leo.yaml. Its prompt file, log and history stay."""
    from leopold_driver.leo.config.edit import remove_task

    remove_task(where.file_to_change(), name)
    say(f"Removed {name}.", "green")
    for other in load_config(where.file_to_change(), where.workspace).tasks.values():
        if name in other.context_from:
            say(
                f"{other.name} will have to do without its reports. Take it out of that `context_from`.",
                "yellow",
            )


def _announce(verb: str, config: Config, task: Task) -> None:
    from leopold_driver.leo.schedule import in_words

    say(f"{verb} {task.name}: {in_words(task)}.", "green")
    if not task.enabled:
        say(f"It is disabled until `leo task enable {shlex.quote(task.name)}`.")
    elif upcoming := _next_run(config, task):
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


def _row(config: Config, task: Task, trouble: str) -> tuple[str, ...]:
    from leopold_driver.leo.schedule import has_ended

    model = task.settings.model if task.calls_model else "-"
    if has_ended(task, time.time()):
        return task.name, "ended", task.schedule or "once", model, "-"
    if not task.enabled:
        return task.name, "disabled", task.schedule or "once", model, "-"
    # A trouble's first word is "failing" or "blind".
    state = trouble.partition(" ")[0] or "enabled"
    return task.name, state, task.schedule or "once", model, _next_run(config, task) or "-"


def _next_run(config: Config, task: Task) -> str | None:
    from leopold_driver.leo.schedule import claims, coming_runs, local_time

    now = time.time()
    skipped: tuple[float, ...] = ()
    # The list is of use even when the database is not.
    with suppress(LeopoldError):
        skipped = claims.skips_ahead(config, task, now)
    due = next(coming_runs(task, now, skipped), None)
    return None if due is None else f"{local_time(due, task.timezone)} ({task.timezone})"
