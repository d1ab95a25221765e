"""Past runs, as `leo history` shows them."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import psutil

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.tasks import runs
from leopold_driver.leo.tasks.runs import Ending, Run
from leopold_driver.telegram import Delivery, Outbox
from leopold_driver.text import one_line


def history(config: Config, task_name: str | None, limit: int) -> list[dict[str, Any]]:
    """The newest first. A task that has left the config keeps its history."""
    found = runs.recent(config, task_name, limit)
    if task_name is not None and not found:
        config.task(task_name)
    return [_entry(config, run) for run in found]


def _entry(config: Config, run: Run) -> dict[str, Any]:
    killed = run.outcome == Ending.RUNNING and not psutil.pid_exists(run.pid or -1)
    sent = None if run.message is None else _delivery(config, run.message)
    return {
        "task": run.task,
        "outcome": Ending.INTERRUPTED if killed else run.outcome,
        "started": run.started,
        "ended": run.ended,
        "due": run.due,
        "cost_usd": run.cost_usd,
        "tries": run.tries,
        "delivery": sent and sent.state,
        "detail": run.detail or (sent.detail if sent else ""),
    }


def _delivery(config: Config, message: int) -> Delivery:
    try:
        return Outbox(config.database).delivery(message)
    except LeopoldError:
        # The outbox forgets old messages, but only delivered ones.
        return Delivery("delivered")


def as_lines(config: Config, entries: list[dict[str, Any]]) -> list[str]:
    width = max(len(entry["task"]) for entry in entries)
    lines = []
    for entry in entries:
        moment = entry["due"] if entry["outcome"] in (Ending.MISSED, Ending.SKIPPED) else entry["started"]
        columns = [
            f"{datetime.fromtimestamp(moment, ZoneInfo(config.timezone)):%Y-%m-%d %H:%M %Z}",
            entry["task"].ljust(width),
            entry["outcome"].ljust(len(Ending.INTERRUPTED)),
            f"${entry['cost_usd']:.4f}",
            entry["delivery"],
            one_line(entry["detail"], 200),
        ]
        lines.append("  ".join(filter(None, columns)))
    return lines
