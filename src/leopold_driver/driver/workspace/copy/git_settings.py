"""A clone's config file: the settings in force in the owner's repository, with every include spelled out."""

import os
from pathlib import Path

from leopold_driver.gate.lock.config import quoted
from leopold_driver.gate.lock.repositories import Repository
from leopold_driver.git import git, split_paths

# `core.hooksPath` stays the owner's, so that an install which sets it to what it is changes nothing for the
# audit to find. The lock overrides it.
_OWN = {
    "core.bare": "false",
    "core.fsmonitor": "false",
    "core.untrackedcache": "false",
    "lfs.storage": "lfs",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_LEFT_OUT = ("core.worktree", "extensions.worktreeconfig", *_OWN)
_LEFT_OUT_SECTIONS = ("include.", "includeif.", "hook.")


def settings_of(repository: Repository) -> bytes:
    users, own = _listing(repository.root, {})
    conditional = []
    if any(setting.startswith("includeif.") for setting in users):
        # What the user's config includes for this path or branch, it may not include for the copy's.
        everywhere, _ = _listing(repository.root, {"GIT_DIR": os.devnull})
        differing = {_key(setting) for setting in set(users) - set(everywhere)}
        conditional = [setting for setting in users if _key(setting) in differing]
    kept = [setting for setting in (*conditional, *own) if _is_kept(_key(setting))]
    settings = [*kept, *(f"{key}\n{value}" for key, value in _OWN.items())]
    return os.fsencode("".join(map(_written, settings)))


def _listing(root: Path, env: dict[str, str]) -> tuple[list[str], list[str]]:
    """The user's settings and the repository's. Each is a key, with any value on the next line."""
    fields = split_paths(git("config", "-z", "--list", "--show-scope", cwd=root, env=env))
    scoped = list(zip(fields[::2], fields[1::2], strict=True))
    users = [setting for scope, setting in scoped if scope in ("system", "global")]
    own = [setting for scope, setting in scoped if scope in ("local", "worktree")]
    return users, own


def _key(setting: str) -> str:
    return setting.partition("\n")[0]


def _is_kept(key: str) -> bool:
    return key not in _LEFT_OUT and not key.startswith(_LEFT_OUT_SECTIONS)


def _written(setting: str) -> str:
    key, has_value, value = setting.partition("\n")
    section, _, rest = key.partition(".")
    subsection, has_subsection, name = rest.rpartition(".")
    if has_subsection:
        section += f" {quoted(subsection)}"
    if has_value:
        name += f" = {quoted(value)}"
    return f"[{section}]\n\t{name}\n"
