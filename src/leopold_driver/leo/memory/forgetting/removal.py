"""What would go, and making it go."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.database import vacuum
from leopold_driver.errors import LeopoldError
from leopold_driver.files import replace_file
from leopold_driver.leo import archive
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.memory import store
from leopold_driver.leo.memory.forgetting import conversations, places, stored
from leopold_driver.leo.memory.forgetting.phrase import Phrase, is_binary
from leopold_driver.leo.memory.history import catch_up, changes
from leopold_driver.leo.memory.store import TABLES
from leopold_driver.telegram import Outbox

_MOST_UNSEEN_LINES = 20
_MOST_UNSEEN_MESSAGES = 100
_FEW_LINES = 3


@dataclass(frozen=True)
class Plan:
    lines: dict[Path, list[str]]
    """Those that go from the memory's files."""

    old_lines: list[str]
    """Those that only the history still has."""

    longer_forms: list[str]
    is_much_of_a_file: bool
    changes: int
    archived: dict[int, archive.Said]
    sent: list[int]
    """The outbox's entries. One that has yet to be sent is left, since nobody has read the rest of it."""

    unarchived_answers: int
    run_notes: int
    log_lines: int
    saved_prompts: int

    @property
    def is_empty(self) -> bool:
        counts = (self.changes, self.unarchived_answers, self.run_notes, self.log_lines, self.saved_prompts)
        return not (self.lines or self.archived or self.sent or any(counts))

    @property
    def is_sweeping(self) -> bool:
        """Whether it is more than anyone would expect of forgetting one thing."""
        lines = sum(map(len, self.lines.values())) + len(self.old_lines)
        messages = max(len(self.archived), len(self.sent), self.log_lines)
        return self.is_much_of_a_file or lines > _MOST_UNSEEN_LINES or messages > _MOST_UNSEEN_MESSAGES


def plan_for(config: Config, phrase: Phrase) -> Plan:
    history = changes(config)
    contents = _texts(places.memory_files(config))
    lines = _lines(contents, phrase)
    touched = [
        change
        for change in history
        if any(stored.edit_without(edit, phrase) != edit for edit in change.edits)
    ]
    edits = [edit for change in touched for edit in change.edits]
    versions = [content for edit in edits for content in (edit.before.content, edit.after) if content]
    old = {line for content in set(versions) if not is_binary(content) for line in phrase.lines_in(content)}
    with TABLES.transaction(config.database) as db:
        run_notes = len(stored.run_notes(db, phrase))
        answers = len(stored.unarchived_answers(db, phrase))
    return Plan(
        lines=lines,
        old_lines=sorted(old.difference(*lines.values())),
        longer_forms=sorted({form for content in contents.values() for form in phrase.longer_forms(content)}),
        is_much_of_a_file=any(_is_much(len(found), contents[path]) for path, found in lines.items()),
        changes=len(touched),
        archived=archive.holding(config, phrase.is_in),
        sent=Outbox(config.database).holding(phrase.is_in_any_spelling),
        unarchived_answers=answers,
        run_notes=run_notes,
        log_lines=sum(map(len, _lines(_texts(places.task_logs(config)), phrase).values())),
        saved_prompts=len(_cleared_prompts(config, phrase)),
    )


def forget(config: Config, phrase: Phrase, shown: Plan) -> None:
    """The files go first, so that a second try finishes one that was cut short."""
    with TABLES.transaction(config.database) as db:
        for path, lines in _lines(_texts(places.memory_files(config)), phrase).items():
            if not set(lines) <= set(shown.lines.get(path, ())):
                raise LeopoldError(f"Nothing was removed, since {path} has changed meanwhile. Try again.")
        for path in (*shown.lines, *places.task_logs(config)):
            # It is named among what is left.
            with suppress(OSError):
                _clear_file(path, phrase)
        # This records the removal as a change, which is then cleared like any other.
        catch_up(config, db)
        stored.clear_history(db, phrase)
        stored.clear_run_notes(db, phrase)
        stored.drop_unarchived_answers(db, phrase)
    for path, content in _cleared_prompts(config, phrase).items():
        replace_file(path, content)
    Outbox(config.database).erase(shown.sent)
    archive.remove(config, shown.archived)
    # Not sooner, or a conversation that began meanwhile would be handed the old messages.
    if not shown.is_empty:
        conversations.end_all(config)
    vacuum(config.database)


def is_busy(config: Config) -> bool:
    """Whether a run or a turn is under way, which may have read the text already."""
    with TABLES.transaction(config.database) as db:
        return bool(store.writers(db))


def _clear_file(path: Path, phrase: Phrase) -> None:
    with path.open("rb") as old:
        content = old.read()
        while not is_binary(content) and phrase.lines_in(content):
            replace_file(path, phrase.taken_from(content))
            # A run may have written to the old file while the new one was being made.
            old.seek(0)
            latest = old.read()
            if latest == content:
                return
            content = latest


def _cleared_prompts(config: Config, phrase: Phrase) -> dict[Path, bytes]:
    """They are edited rather than deleted, since a session may be about to start from one."""
    cleared = {}
    for path, content in _texts(places.saved_prompts(config)).items():
        with suppress(ValueError, LookupError):
            ((name, agent),) = json.loads(content).items()
            prompt = phrase.taken_from_text(agent["prompt"])
            if prompt != agent["prompt"]:
                cleared[path] = json.dumps({name: agent | {"prompt": prompt}}).encode()
    return cleared


def _texts(paths: list[Path]) -> dict[Path, bytes]:
    contents = {}
    for path in paths:
        with suppress(OSError):
            contents[path] = path.read_bytes()
    return {path: content for path, content in contents.items() if not is_binary(content)}


def _lines(contents: dict[Path, bytes], phrase: Phrase) -> dict[Path, list[str]]:
    found = {path: phrase.lines_in(content) for path, content in contents.items()}
    return {path: lines for path, lines in found.items() if lines}


def _is_much(going: int, content: bytes) -> bool:
    lines = [line for line in content.splitlines() if line.strip()]
    return going > _FEW_LINES and going * 2 >= len(lines)
