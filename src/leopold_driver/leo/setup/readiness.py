"""For `leo doctor`: whether each task has something to do, has been working, and can be paid for."""

import shlex
import time
from collections.abc import Iterator

from leopold_driver.driver.control.doctor import Finding, Level
from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.schedule import has_ended
from leopold_driver.leo.spending import usage
from leopold_driver.leo.tasks import health
from leopold_driver.leo.tasks.prompt import has_nothing_to_do
from leopold_driver.text import one_line


def examine_tasks(config: Config) -> Iterator[Finding]:
    for name, message in config.broken.items():
        remedy = f"Mend that line, or `leo task remove {shlex.quote(name)}`."
        yield Finding("Tasks", Level.PROBLEM, message, remedy)
    ended = [task.name for task in config.tasks.values() if has_ended(task, time.time())]
    if ended:
        yield Finding("Tasks", Level.FINE, f"Ended: {one_line(', '.join(ended), 200)}")
    ready = []
    for task in config.tasks.values():
        if task.name in ended:
            continue
        fault = _prompt_fault(task) or _trouble(config, task)
        if fault:
            yield fault
        elif task.enabled:
            ready.append(task.name)
    if ready:
        yield Finding("Tasks", Level.FINE, f"Ready: {one_line(', '.join(ready), 200)}")
    elif not config.broken and not any(task.enabled for task in config.tasks.values()):
        remedy = "Run `leo task add`, or `leo task enable NAME`."
        yield Finding("Tasks", Level.WARNING, "None is enabled.", remedy)


def examine_budget(config: Config) -> Iterator[Finding]:
    spent = usage.usage_of(config, time.time())
    level = Level.PROBLEM if spent.refusal else Level.FINE
    yield Finding("Budget", level, " ".join(usage.summary(spent)))


def _prompt_fault(task: Task) -> Finding | None:
    if not task.calls_model:
        return None
    try:
        is_empty = has_nothing_to_do(task)
    except LeopoldError as error:
        level = Level.PROBLEM if task.enabled else Level.WARNING
        return Finding("Tasks", level, f"{task.name}: {error}", "Write the file, or correct `prompt_file`.")
    if task.enabled and is_empty:
        detail = f"{task.name} has nothing to do, so its runs are skipped."
        return Finding("Tasks", Level.WARNING, detail, f"Fill in {task.prompt_file or 'its prompt'}.")
    return None


def _trouble(config: Config, task: Task) -> Finding | None:
    trouble = task.enabled and health.trouble(config, task.name)
    if not trouble:
        return None
    # A one-off has no next run to stop.
    level = Level.PROBLEM if task.schedule else Level.WARNING
    remedy = f"Mend the cause, and try `leo run {shlex.quote(task.name)}`."
    return Finding("Tasks", level, f"{task.name} is {trouble}", remedy)
