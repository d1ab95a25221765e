"""What a kernel layer is told: the places that are read-only, writable or hidden."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

_COMPANIONS = {"mission.md", "charter.md", "guardrails.md"}


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False
    # It cannot be read either.
    hidden: bool = False


_MACHINE = Mount(Path("/"), Path("/"), writable=True)


def fewest(wanted: Iterable[Mount]) -> tuple[Mount, ...]:
    """The mounts that make a difference, outermost first. Of two at one place, the later one counts."""
    return _fewest(tuple(wanted))


# A copy's barrier is worked out each time that it is filled, nearly always from the same mounts.
@lru_cache(maxsize=128)
def _fewest(wanted: tuple[Mount, ...]) -> tuple[Mount, ...]:
    by_target = {mount.target: mount for mount in wanted}
    made: dict[Path, Mount] = {}
    for target, mount in sorted(by_target.items()):
        around = next((made[above] for above in target.parents if above in made), _MACHINE)
        shown = replace(around, source=around.source / target.relative_to(around.target), target=target)
        # A needless mount is not harmless: files cannot be renamed or linked across one.
        if mount != shown:
            made[target] = mount
    return tuple(made.values())


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    """Both are absolute. `is_relative_to` takes many times as long, and this is asked for every mount."""
    return f"{path}/".startswith(_prefixes(tuple(map(str, folders))))


@lru_cache(maxsize=128)
def _prefixes(folders: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{folder.rstrip('/')}/" for folder in folders)


def brief_places(folder: Path, files: Sequence[Path], workspace: Path) -> list[Path]:
    """The brief's folder if it has one to itself, since a file's own mount ends when the file is replaced."""
    if folder == workspace:
        return []
    named = [file.resolve() for file in files]
    return [folder, *named] if _is_the_briefs_own(folder, files, workspace) else named


def _is_the_briefs_own(folder: Path, files: Sequence[Path], workspace: Path) -> bool:
    if folder.name == ".leopold":
        return True
    if Path.home().resolve().is_relative_to(folder):
        return False
    present = {entry.name.lower() for entry in folder.iterdir() if not workspace.is_relative_to(entry)}
    named = {file.name.lower() for file in files}
    others = {name for name in present - named if not name.startswith((".", "readme"))}
    # A plan alone in docs/ does not make docs/ the brief's.
    return not others and bool(present & named & _COMPANIONS)
