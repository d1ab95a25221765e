"""Whether a task's silence can be trusted, for every place that lists tasks."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from leopold_driver.leo.config.values import Config
from leopold_driver.leo.schedule.due import has_ended
from leopold_driver.leo.tasks import runs
from leopold_driver.leo.tasks.runs import Ending
from leopold_driver.text import one_line


def trouble(config: Config, task_name: str) -> str:
    """Empty if the task is healthy or has ended; else that it is failing or blind, since when and why."""
    task = config.tasks.get(task_name)
    if not config.database.exists() or (task and has_ended(task, time.time())):
        return ""
    troubled = runs.failures_in_a_row(config, task_name) or runs.blind_before(config, task_name)
    if not troubled:
        return ""
    latest = troubled[0]
    state = "blind" if latest.outcome == Ending.BLIND else "failing"
    since = datetime.fromtimestamp(troubled[-1].started, ZoneInfo(config.timezone))
    return f"{state} since {since:%a %Y-%m-%d %H:%M}: {one_line(latest.detail, 200)}"
