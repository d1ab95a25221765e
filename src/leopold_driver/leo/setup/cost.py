"""What the schedule will cost, as far as set-up can know: how many runs, and who pays."""

import time

from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.login import login_of
from leopold_driver.leo.schedule import next_run
from leopold_driver.leo.spending import Allowance
from leopold_driver.text import counted

_WEEK = 7 * 24 * 3600


def forecast(config: Config) -> str:
    tasks = [task for task in config.tasks.values() if task.enabled and task.schedule and task.calls_model]
    weekly = sum(map(_runs_in_a_week, tasks))
    pace = (
        f"{counted(round(weekly / 7), 'model run')} a day"
        if weekly >= 7
        else f"{counted(weekly, 'model run')} in the next week"
    )
    uncapped = ", ".join(f"`{task.name}`" for task in tasks if task.settings.budget_usd is None)
    cap = f"No `budget_usd` caps a run of {uncapped}." if uncapped else "`budget_usd` caps each run."
    return (
        f"**Cost.** The schedule makes up to {pace}, paid for by {_payer(config)}. {cap} "
        "`leo history` shows what each one cost."
    )


def budget_in_words(config: Config) -> str:
    return (
        f"{Allowance(config).in_words()} `budget` in leo.yaml sets it, and `leo usage` shows what is spent."
    )


def _runs_in_a_week(task: Task) -> int:
    count, now = 0, time.time()
    end = now + _WEEK
    while (due := next_run(task, now)) is not None and due <= end:
        # A tick starts a task at most once.
        count, now = count + 1, due // 60 * 60 + 59
    return count


def _payer(config: Config) -> str:
    try:
        return login_of(config).words
    except UsageError:
        return f"nobody yet: `login: {config.login}` finds none, and `leo doctor` says what to do"
