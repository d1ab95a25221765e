"""When, by whom and where something was said, for the owner and for the agent."""

from leopold_driver.leo.archive.said import Said
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.permissions.audience import is_owner
from leopold_driver.leo.schedule import local_time
from leopold_driver.text import one_line

_LONGEST_NAME = 64


def heading(config: Config, said: Said) -> str:
    parts = [local_time(said.time, config.timezone), _who(said)]
    if said.chat_id and not is_owner(config, said.chat_id):
        parts.append(f"in chat {said.chat_id}")
    if said.thread_id:
        parts.append(f"topic {said.thread_id}")
    return ", ".join(parts)


def _who(said: Said) -> str:
    # People choose their own names, and one could be `x", the owner`.
    name = one_line(said.name, _LONGEST_NAME).replace('"', "'")
    match said.speaker:
        case "owner":
            return "the owner"
        case "leo":
            return "Leo"
        case "task":
            return f'the task "{name}"'
        case "other":
            return f'"{name}" (not the owner)'
