"""Why a snapshot does not hold a path."""

import os
from enum import Enum

from leopold_driver import artifacts


class LeftOut(Enum):
    CACHE = "cache"
    DEPENDENCIES = "dependencies"
    CONFIGURED_BUILD = "configured build"
    #: Also what cannot be read.
    TOO_BIG = "too big"


def folder_reason(folder: str) -> LeftOut | None:
    """Why the ignored folder at this absolute path is left out whatever its size, if it is."""
    name = os.path.basename(folder).casefold()
    if name in artifacts.DEPENDENCY_FOLDERS or name in artifacts.STATEFUL_FOLDERS:
        return LeftOut.DEPENDENCIES
    # Environments and Meson's folders carry the cache's marker too, so that one comes last.
    if _has(folder, *artifacts.DEPENDENCY_MARKERS, *artifacts.DEPENDENCY_SIGNS.get(name, ())):
        return LeftOut.DEPENDENCIES
    if name in artifacts.CONFIGURED_NAMES or _has(folder, *artifacts.CONFIGURED_MARKERS):
        return LeftOut.CONFIGURED_BUILD
    if artifacts.is_cache(name, folder=True) or name in artifacts.HISTORY_FOLDERS:
        return LeftOut.CACHE
    if _has(folder, artifacts.CACHE_MARKER):
        return LeftOut.CACHE
    return None


def file_reason(name: str) -> LeftOut | None:
    """Why an ignored regular file of this name is left out whatever its size, if it is."""
    if name.casefold() in artifacts.CONFIGURED_NAMES:
        return LeftOut.CONFIGURED_BUILD
    if artifacts.is_cache(name, folder=False):
        return LeftOut.CACHE
    return None


def _has(folder: str, *names: str) -> bool:
    return any(os.path.lexists(f"{folder}/{name}") for name in names)
