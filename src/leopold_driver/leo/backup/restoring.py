"""A restore: everything is unpacked, checked and mended in a scratch folder before anything is changed."""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.leo.backup import manifest, mending, placing
from leopold_driver.leo.backup.history import HistoryMove, end_old_runs
from leopold_driver.leo.backup.manifest import BadBackup, Manifest
from leopold_driver.leo.backup.moves import Moves
from leopold_driver.leo.backup.places import Places, choose, usual_workspace
from leopold_driver.leo.backup.remaining import steps_left
from leopold_driver.leo.backup.settling import Dropped, settle
from leopold_driver.leo.backup.unpacking import unpack
from leopold_driver.leo.config import Config, ConfigError
from leopold_driver.leo.config.env import claude_of
from leopold_driver.leo.config.salvage import salvage
from leopold_driver.locks import is_locked


@dataclass(frozen=True)
class InTheWay:
    files: list[Path]
    folder: Path | None
    """A workspace that the backup chose, and that is in use for something else."""


@dataclass(frozen=True)
class Restored:
    config: Config
    record: Manifest
    dropped: Dropped
    aside: Path | None
    steps: list[str]


def restore(
    file: Path, config: Path | None, workspace: Path | None, consents: Callable[[InTheWay], bool]
) -> Restored | None:
    """None if something was in the way, and the owner did not consent."""
    if not file.is_file():
        raise UsageError(f"{file}: there is no such file. Name one that `leo backup` wrote.")
    with tempfile.TemporaryDirectory(prefix="leo-restore-") as folder:
        stage = Path(folder)
        try:
            record = unpack(file, stage)
            places = _places(stage, record, config, workspace)
            _refuse_if_running(record, places)
            moves = Moves.between(record, places)
            mended = mending.mend_config(stage, record, places, moves)
            mending.mend_files(stage, record, moves)
            dropped = settle(stage, mended, time.time(), HistoryMove(record, places, moves).make)
        except (BadBackup, ConfigError) as error:
            raise UsageError(f"{file} cannot be restored, and nothing was changed: {error}.") from error
        obstacles = placing.in_the_way(places, [*placing.members_in(stage), *record.links])
        is_strange = not (config or workspace) and _is_in_other_use(places)
        found = InTheWay([places.of(each) for each in obstacles], places.workspace if is_strange else None)
        if (obstacles or is_strange) and not consents(found):
            return None
        # The question may have stood for a long time.
        _refuse_if_running(record, places)
        aside = placing.put_in_place(stage, places, record.links, obstacles)
    end_old_runs(mended, places)
    return Restored(mended, record, dropped, aside, steps_left(mended, record, places, moves))


def _places(stage: Path, record: Manifest, config: Path | None, workspace: Path | None) -> Places:
    places = choose(record, mending.name_in(stage), config, workspace)
    if (stage / manifest.ENVIRONMENT).exists():
        return places
    # A state/env that is there already stays, and has the last word on Claude Code's folder.
    here = Config(places.config, places.name, places.workspace, Path(), places.state, record.timezone)
    return replace(places, claude=claude_of(here).absolute())


def _is_in_other_use(places: Places) -> bool:
    return not places.config.exists() and places.workspace.is_dir() and any(places.workspace.iterdir())


def _refuse_if_running(record: Manifest, places: Places) -> None:
    """A Leo of the same name in another workspace counts, since it has the same persona and memory."""
    states = {places.state}
    usual = (usual_workspace(record, places.name), Path.home() / "leo", Path.home() / ".leo")
    for path in (places.config, *usual):
        other = salvage(path, None, bot=False)
        if other and (path == places.config or other.name == places.name):
            states.add(other.state)
    for state in states:
        for lock in (*state.glob("locks/*"), *state.glob("started/*")):
            with suppress(IsADirectoryError):
                if is_locked(lock):
                    raise UsageError(
                        f"A Leo is running in {state.parent}, so nothing was changed. Leave `leo talk`, "
                        "run `leo chat stop` and `leo cron remove` there, let any task end, and try again."
                    )
