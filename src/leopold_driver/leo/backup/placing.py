"""Putting the mended files in their places: all of them, or none."""

import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from leopold_driver.files import naming, sync
from leopold_driver.leo.backup import manifest
from leopold_driver.leo.backup.places import Places
from leopold_driver.leo.memory.persona import memory_folders

# SQLite would play an old database's journal into the new one.
_JOURNALS = ("-journal", "-wal", "-shm")
_USUAL_FOLDERS = ("daily", "reports", "config", "scripts")


def members_in(stage: Path) -> list[str]:
    return [str(path.relative_to(stage)) for path in sorted(stage.rglob("*")) if path.is_file()]


def in_the_way(places: Places, members: list[str]) -> list[str]:
    """What is there already, by the name that it would have as a member. leo.yaml comes first."""
    # Another Leo's memory must not be mixed with this one's, which has no record of who wrote it.
    for folder in _memories(places):
        if places.of(folder).is_dir():
            members = [*members, *(f"{folder}/{name}" for name in os.listdir(places.of(folder)))]
    journals = [manifest.DATABASE + ending for ending in _JOURNALS]
    found = {_obstacle(places, member) for member in (*members, *journals)} - {""}
    outermost = [member for member in found if found.isdisjoint(map(str, Path(member).parents))]
    return sorted(outermost, key=lambda member: (member != manifest.CONFIG, member))


def _memories(places: Places) -> list[str]:
    folders = memory_folders(places.name, Path("workspace"), places.claude)
    return ["memory", "state/notes", str(folders["project"]), str(folders["local"])]


def _obstacle(places: Places, member: str) -> str:
    """A link on the way is one too, since it could lead anywhere."""
    for above in reversed(Path(member).parents[:-2]):
        path = places.of(str(above))
        if path.is_symlink() or (path.exists() and not path.is_dir()):
            return str(above)
    return member if os.path.lexists(places.of(member)) else ""


def put_in_place(stage: Path, places: Places, links: Mapping[str, str], obstacles: list[str]) -> Path | None:
    """Gives the folder that the obstacles were moved to. With leo.yaml last, no tick finds half a Leo."""
    aside = None
    with ExitStack() as undo:
        if obstacles:
            _make_folder(places.state, undo)
            aside = Path(tempfile.mkdtemp(prefix=time.strftime("before-restore-%Y%m%d-"), dir=places.state))
            undo.callback(_remove_if_empty, aside)
            for member in obstacles:
                _move(places.of(member), aside / member, undo)
        for member in members_in(stage):
            if member != manifest.CONFIG:
                _copy(stage / member, places.of(member), undo)
        for member, target in links.items():
            _make_folder(places.of(member).parent, undo)
            places.of(member).symlink_to(places.of(target))
            undo.callback(places.of(member).unlink)
        for name in _USUAL_FOLDERS:
            _make_folder(places.workspace / name, undo)
        _copy(stage / manifest.CONFIG, places.config, undo)
        undo.pop_all()
    return aside


def _move(old: Path, new: Path, undo: ExitStack) -> None:
    _make_folder(new.parent, undo)
    shutil.move(old, new)
    undo.callback(shutil.move, new, old)


def _copy(source: Path, target: Path, undo: ExitStack) -> None:
    _make_folder(target.parent, undo)
    status = source.stat()
    descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 | status.st_mode & 0o100)
    undo.callback(target.unlink)
    with naming(target), open(descriptor, "wb") as file, source.open("rb") as content:
        shutil.copyfileobj(content, file)
        file.flush()
        sync(descriptor)
    os.utime(target, (status.st_mtime, status.st_mtime))


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for path in reversed((folder, *folder.parents)):
        if not os.path.lexists(path):
            path.mkdir(mode=0o700)
            undo.callback(_remove_if_empty, path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
