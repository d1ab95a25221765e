"""A change that is shown first, and is then made just as it was shown or not at all."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.files import encoding_of, replace_file
from leopold_driver.leo.config import Config, Task, edit
from leopold_driver.leo.config.document import parse, read_source
from leopold_driver.leo.config.load import interpret
from leopold_driver.leo.memory.history import Author, recording
from leopold_driver.leo.memory.persona import read_text
from leopold_driver.leo.permissions.places import Secrets
from leopold_driver.leo.schedule import claims
from leopold_driver.leo.schedule.due import has_ended
from leopold_driver.leo.task_changes.change import Change, State, work_out
from leopold_driver.leo.task_changes.request import Request
from leopold_driver.leo.task_changes.wording import describe
from leopold_driver.locks import lock_folder_of


@dataclass(frozen=True)
class Proposal:
    request: Request
    made: float
    change: Change
    words: str


def propose(config: Config, request: Request, now: float | None = None) -> Proposal:
    """It reads leo.yaml afresh, so `config` only says where things are."""
    now = time.time() if now is None else now
    source = read_source(config.path)
    config = interpret(parse(source, config.path), config.path, config.workspace)
    task = config.tasks.get(request.name)
    before = State(config, source, task, claims.skips_ahead(config, task, now) if task else ())
    last_due = None
    if config.database.exists():
        with claims.TABLES.transaction(config.database) as db:
            last_due = claims.last_claimed(db, request.name)
    change = work_out(before, request, now, last_due=last_due, read=partial(prompt_in, config))
    return Proposal(request, now, change, describe(change, now))


def carry_out(config: Config, shown: Proposal, now: float | None = None) -> None:
    """What has changed meanwhile elsewhere in leo.yaml is kept, and is no obstacle."""
    with lock_folder_of(config.path):
        fresh = propose(config, shown.request, shown.made)
        if fresh != shown:
            raise UsageError("The task changed or ran after this was shown, so nothing was done. Try again.")
        change = fresh.change
        now = time.time() if now is None else now
        _check_in_time(change, now)
        config.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        # In one transaction, so that no tick has the new schedule without its skips.
        with _prompt_written(change), claims.TABLES.transaction(config.database) as db:
            claims.set_skips(db, change.name, [due for due in change.after.skips if due > now], now)
            old, new = change.before.task, change.after.task
            if old and new and _starts_afresh(old, new, now):
                claims.start_from(db, new, now)
            if change.after.source != change.before.source:
                edit.save(config.path, change.after.source)


def prompt_in(config: Config, file: Path) -> str:
    """Empty if the file is missing."""
    if Secrets(config).holds(str(file)) or file.resolve() == config.path.resolve():
        raise UsageError(f"{file} holds Leo's settings or its bot token. Edit it by hand.")
    return read_text(file) if file.exists() else ""


def _check_in_time(change: Change, now: float) -> None:
    old, new = change.before.task, change.after.task
    if old is None or new is None:
        return
    moments = set(change.before.skips) ^ set(change.after.skips)
    if new.at is not None and (new.at != old.at or (new.enabled and not old.enabled)):
        moments.add(new.at)
    if any(moment <= now for moment in moments):
        raise UsageError("That time passed before the answer came, so nothing was done.")


def _starts_afresh(old: Task, new: Task, now: float) -> bool:
    is_moved = (old.schedule, old.timezone) != (new.schedule, new.timezone)
    is_revived = not old.enabled or (has_ended(old, now) and not has_ended(new, now))
    return bool(new.schedule) and (is_moved or is_revived)


@contextmanager
def _prompt_written(change: Change) -> Iterator[None]:
    """The file comes first, since a tick may start the task as soon as leo.yaml names it."""
    file = change.after.task.prompt_file if change.after.task else None
    if file is None or change.overwritten is None:
        yield
        return
    old = file.read_bytes() if file.exists() else None
    newline = "\r\n" if b"\r\n" in (old or b"") else "\n"
    content = change.after.file_text.replace("\n", newline).encode(encoding_of(file), errors="replace")
    file.parent.mkdir(parents=True, exist_ok=True)
    with recording(change.after.config, Author("owner")):
        replace_file(file, content)
        try:
            yield
        except BaseException:
            if old is None:
                file.unlink()
            else:
                replace_file(file, old)
            raise
