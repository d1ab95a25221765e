"""What /tasks and /usage show, in Markdown. Each blocks."""

import time

from leopold_driver.leo import reminders, schedule
from leopold_driver.leo.config import Config
from leopold_driver.leo.drives.wording import literal
from leopold_driver.leo.spending import usage
from leopold_driver.text import fenced


def spent(config: Config) -> str:
    found = usage.usage_of(config, time.time())
    tables = (fenced("\n".join(table)) for table in usage.tables(found))
    return "\n\n".join([*usage.summary(found), *tables])


def broken_tasks(config: Config) -> list[str]:
    return [f"- `{name}` cannot run; `leo doctor` says why" for name in config.broken]


def tasks(config: Config, chat_id: str, *, is_private: bool) -> str:
    now, lines = time.time(), []
    for task in reminders.visible_tasks(config, chat_id, is_private=is_private):
        line = f"- `{task.name}`: {schedule.in_words(task)}; {schedule.outlook(config, task, now)}"
        if trouble := reminders.trouble_in_words(config, task.name, is_private=is_private):
            line += f". **⚠ It is** {literal(trouble)}"
        lines.append(line)
    if not is_private:
        return "\n".join(lines) or "This chat has no reminders."
    return "\n".join([*lines, *broken_tasks(config)]) or "There are no tasks."
