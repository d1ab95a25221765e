"""Symlinks that name the checkout by its absolute path, and so lead out of an unmounted copy."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def repoint_links(folder: Path, links: Iterable[str], old_root: Path, new_root: Path) -> None:
    for path in links:
        link = folder / path
        # An item may have removed it, or put something else in its place.
        with suppress(OSError):
            target = link.readlink()
            if target.is_relative_to(old_root) and link.parent.resolve() == link.parent:
                rest = os.readlink(link).removeprefix(str(old_root))
                link.unlink()
                link.symlink_to(f"{new_root}{rest}")
