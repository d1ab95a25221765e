"""What is kept from a task or a conversation that someone besides the owner can read."""

import os
from dataclasses import replace
from pathlib import Path

from leopold_driver.gate.places import within
from leopold_driver.leo.config.values import MADE_IN_CHAT, Config, Settings, Task
from leopold_driver.leo.permissions.audience import Audience, inbox_of, notes_of
from leopold_driver.leo.permissions.places import forms, workspaces_of
from leopold_driver.leo.permissions.reading import skill_folders
from leopold_driver.leo.permissions.rules import READERS, parse_rules

_IN_ANY_WORKSPACE = ("USER.md", "MEMORY.md", "CLAUDE.md", "CLAUDE.local.md", ".claude")
_IN_LEOS_WORKSPACE = ("daily", "memory", "inbox")


def shared_settings(config: Config, task: Task | None) -> Settings:
    """`defaults` was written with the owner in mind, so less of it holds."""
    settings = task.settings if task else config.defaults
    if task and not task.name.startswith(MADE_IN_CHAT):
        if task.has_own_tools:
            return settings
        rules = parse_rules(settings.allowed_tools)
        kept = [rule.text for rule in rules if not (rule.tool in READERS or rule.is_for_servers)]
        return replace(settings, allowed_tools=tuple(kept))
    # Here other people say what is to be done.
    own = settings.allowed_tools if task and task.has_own_tools else ()
    if settings.permission_mode == "bypassPermissions":
        settings = replace(settings, permission_mode="default")
    return replace(settings, allowed_tools=own)


def has_own_workspace(config: Config, workspace: Path) -> bool:
    """Leo's own fills up with whatever the owner's chat and tasks write, so none of it is taken as shared."""
    return not within(os.path.realpath(config.workspace).casefold(), os.path.realpath(workspace).casefold())


class PrivateFiles:
    """No rule and no button opens these to the audience."""

    def __init__(self, config: Config, audience: Audience, claude: Path) -> None:
        places = [config.path, config.state, claude]
        places += (config.workspace / name for name in _IN_LEOS_WORKSPACE)
        places += (folder / name for folder in workspaces_of(config) for name in _IN_ANY_WORKSPACE)
        self._forms = {form for place in places for form in forms(str(place))}
        self._present = {form for place in places if place.exists() for form in forms(str(place))}
        own = (notes_of(config, audience), inbox_of(config, audience), *skill_folders(claude))
        self._open = [os.path.realpath(folder).casefold() for folder in own]

    def include(self, path: str) -> bool:
        """A folder that holds one counts too."""
        real = os.path.realpath(path).casefold()
        if any(within(real, folder) for folder in self._open):
            return False
        is_inside = any(within(form, kept) for form in forms(path) for kept in self._forms)
        return is_inside or any(within(kept, real) for kept in self._present)
