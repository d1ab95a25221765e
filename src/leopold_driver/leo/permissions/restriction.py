"""Keeps an agent from using `leo` itself to do more than leo.yaml allows it."""

import os
import re
from collections.abc import Sequence

from leopold_driver.errors import UsageError

# In the environment of an agent without bypass, so that it reaches scripts which the gate cannot read.
MARKER = "LEO_RESTRICTED"
REFUSAL = (
    "That `leo` command changes Leo or starts its tasks, which is for the owner, or a task with "
    "`bypass_permissions: true`. Tell the owner the command that you would run. "
    "`leo notify`, `leo history` and the lists are open to you."
)
_HARMLESS = re.compile(r"(notify|history|usage|version|validate|doctor|task list|cron list|chat status)( |$)")
_PLACES = ("-c", "--config", "-w", "--workspace")


def refuse_if_restricted() -> None:
    if os.environ.get(MARKER):
        raise UsageError(f"{REFUSAL} ({MARKER} is set.)")


def _without_places(command: Sequence[str]) -> list[str]:
    words = iter(_arguments(command))
    rest = []
    for word in words:
        if word in _PLACES:
            next(words, None)
        elif not word.startswith(_PLACES):
            rest.append(word)
    return rest


def shows_leo(command: Sequence[str]) -> bool:
    """Whether this is `leo`, with a command that could print the owner's tasks, reminders or reports."""
    return _without_places(command)[:1] not in ([], ["notify"], ["version"])


def changes_leo(command: Sequence[str]) -> bool:
    """Whether this is `leo`, with anything but a command that is known to leave it as it is."""
    rest = _without_places(command)
    # Beside another option, `--help` could be that option's value.
    only_shows = {word for word in rest if word.startswith("-")} in ({"--help"}, {"-h"}, {"--dry-run"})
    return bool(rest) and not only_shows and not _HARMLESS.match(" ".join(rest))


def _arguments(command: Sequence[str]) -> Sequence[str]:
    if command[0].casefold() == "leo":
        return command[1:]
    for index, word in enumerate(command):
        if command[0].startswith("python") and re.match(r"(-\w*m)?leopold_driver\.cli\.leo", word):
            return command[index + 1 :]
        if command[0] in ("uv", "uvx", "pipx") and word == "leo":
            return command[index + 1 :]
    return ()
