"""Which tasks a chat may know of."""

from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.config.values import MADE_IN_CHAT
from leopold_driver.telegram import Outbox


def reminders_in(config: Config) -> list[Task]:
    return [task for task in config.tasks.values() if task.name.startswith(MADE_IN_CHAT)]


def visible_tasks(config: Config, chat_id: str, *, is_private: bool) -> list[Task]:
    """Where others can read, only the reminders that go to that very chat."""
    if is_private:
        return list(config.tasks.values())
    current = Outbox(config.database).current_chat
    here = current(chat_id)
    return [task for task in reminders_in(config) if task.chat_id and current(task.chat_id) == here]
