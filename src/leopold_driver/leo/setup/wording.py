"""What set-up says about the place that it made."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config import Config
from leopold_driver.leo.schedule import crontab
from leopold_driver.leo.service.status import ChatStatus
from leopold_driver.text import fenced


def shown(path: Path) -> str:
    return f"~/{path.relative_to(Path.home())}" if Path.home() in path.parents else str(path)


def closing(config: Config, failures: Sequence[str]) -> str:
    opening = f"**{config.name} is set up** in `{shown(config.workspace)}`."
    if failures:
        opening = f"**{config.name} is set up in part.** Run `leo setup` again for: {', '.join(failures)}."
    gaps = []
    if not config.telegram:
        gaps.append("Without Telegram, tasks report only to the logs in `state/`, and you talk to it here.")
    is_chatting = ChatStatus.read(config).running
    if config.telegram and not is_chatting:
        gaps.append("Nobody reads your messages until `leo chat start`.")
    if not (is_chatting or is_scheduled(config)):
        gaps.append("Nothing runs by itself until `leo cron install`.")
    task = next(iter(config.tasks), None)
    folder = shown(config.path.parent)
    commands = [
        f"cd ~/{shlex.quote(folder[2:])}" if folder.startswith("~/") else f"cd {shlex.quote(folder)}",
        "leo doctor",
        f"leo run {shlex.quote(task)}" if task else "leo task add",
    ]
    if not config.telegram:
        commands.append("leo talk")
    return f"{' '.join([opening, *gaps])} Next:\n\n{fenced(chr(10).join(commands), 'sh')}"


def is_scheduled(config: Config) -> bool:
    try:
        return crontab.installed(config)
    except (LeopoldError, OSError):
        return False
