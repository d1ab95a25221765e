"""The writes to the checkout of what no snapshot holds. None loses anything of the owner's."""

import os
from itertools import count
from pathlib import Path

from leopold_driver.artifacts import BUILD_FOLDERS, CACHE_MARKER
from leopold_driver.driver.workspace.copy import trees
from leopold_driver.driver.workspace.copy.dependencies import duplicate_dependencies
from leopold_driver.driver.workspace.copy.stamps import Stamp


def replace_dependencies(
    path: str, copy_root: Path, seen_at: Path, checkout_root: Path, lent: Stamp | None
) -> str | None:
    """Give the checkout the copy's folder, or say why not. `lent` is the owner's as the copy received it."""
    target = checkout_root / path
    if target.is_symlink():
        return "it is a link to another folder"
    try:
        with trees.draft_of(target) as draft:
            duplicate_dependencies(copy_root / path, draft, seen_at, checkout_root)
            if _has_changed(target, lent):
                return "it changed too while the item worked"
            trees.put_in_place(draft, target)
    except OSError as error:
        return f"it could not be replaced ({error.strerror})"
    return None


def hand_over_big(path: str, copy_root: Path, checkout_root: Path, keep: Path) -> list[str]:
    target = checkout_root / path
    try:
        trees.move(copy_root / path, target)
    except FileExistsError:
        cause = f"{target} is too big to merge, so yours stays as it is"
    except OSError as error:
        cause = f"{target} could not be written ({error.strerror})"
    else:
        return [f"The item made {target}. It is too big for a snapshot, so `diff` and `undo` leave it out."]
    kept = _free_place(keep / path)
    trees.move(copy_root / path, kept)
    return [f"{cause}. The item's is kept at {kept}."]


def keep_big(path: str, copy_root: Path, keep: Path) -> str:
    kept = _free_place(keep / path)
    kept.parent.mkdir(parents=True, exist_ok=True)
    duplicator = trees.Duplicator(copy_root, copy_root)
    duplicator.tree(str(copy_root / path), str(kept), duplicator.copy)
    return f"{path} is too big for a snapshot, and is not on the branch. It is kept at {kept}."


def hand_over_output(path: str, copy_root: Path, checkout_root: Path) -> list[str]:
    """Of all that can be made again, only a build's output is worth having, and only in place of none."""
    source, target = copy_root / path, checkout_root / path
    # A compiler's own folder holds the copy's path.
    is_compilers = source.name == "target" or (source / CACHE_MARKER).exists()
    if source.name not in BUILD_FOLDERS or is_compilers:
        return []
    try:
        trees.move(source, target)
    except FileExistsError:
        return []
    except OSError as error:
        return [f"The item built {target}, but it could not be written ({error.strerror}). Build it again."]
    return []


def _has_changed(folder: Path, lent: Stamp | None) -> bool:
    if lent is None:
        return os.path.lexists(folder)
    return lent.changed(thorough=True)


def _free_place(wish: Path) -> Path:
    place = wish
    numbers = count(2)
    while os.path.lexists(place):
        place = wish.with_name(f"{wish.name}.{next(numbers)}")
    return place
