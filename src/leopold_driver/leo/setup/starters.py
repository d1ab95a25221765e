"""The tasks that set-up offers."""

from collections.abc import Mapping
from dataclasses import dataclass

from leopold_driver.leo.config import Config
from leopold_driver.leo.config.edit import add_task
from leopold_driver.leo.setup.workspace import add_file, template


@dataclass(frozen=True)
class Starter:
    summary: str
    schedule: str
    prompt_file: str
    template: str | None
    settings: Mapping[str, object]


STARTERS = {
    "heartbeat": Starter(
        "Goes through your checklist every half hour from 07:00 to 22:30, and writes only if there is news. "
        "That is 32 model runs a day, or none while the checklist is empty.",
        "0,30 7-22 * * *",
        "HEARTBEAT.md",
        None,
        {"max_turns": 10, "budget_usd": 1, "silent": True},
    ),
    "briefing": Starter(
        "What needs you today, on weekdays at 07:30.",
        "30 7 * * 1-5",
        "BRIEFING.md",
        "briefing",
        {"budget_usd": 3},
    ),
    "review": Starter(
        "Sums up the week and tidies the memory, on Fridays at 17:00.",
        "0 17 * * 5",
        "REVIEW.md",
        "review",
        {"budget_usd": 3, "silent": True},
    ),
}


def add_starter(config: Config, name: str) -> None:
    starter = STARTERS[name]
    if starter.template:
        add_file(config.workspace / starter.prompt_file, template(starter.template))
    fields = {"schedule": starter.schedule, "prompt_file": starter.prompt_file, **starter.settings}
    add_task(
        config.path,
        name,
        fields | {"topic": topic_for(config, name), "notify_on_fail": True, "enabled": True},
    )


def topic_for(config: Config, task: str) -> str | None:
    if task in config.tasks:
        return config.tasks[task].topic
    topics = config.telegram.topics if config.telegram else {}
    return next((topic for topic in (task, "alerts", *topics) if topic in topics), None)
