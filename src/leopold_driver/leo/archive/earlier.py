"""What was said before there was an archive, as far as the outbox and Claude Code still have it.

All of it counts as private, since a chat of any kind may have been given the owner's memory then.
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from leopold_driver.claude_home import claude_folder
from leopold_driver.database import has_table
from leopold_driver.leo.archive.said import Said
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.permissions.audience import owner_of

# The other keys of that source are those of notices and files.
_REPLIES = (
    "SELECT * FROM outbox WHERE source = '(chat)' AND key GLOB 'chat:*' AND key NOT GLOB 'chat:*[^0-9]*'"
)
_REPORTS = "SELECT * FROM outbox WHERE id IN (SELECT message FROM runs)"

_FENCED = re.compile(r"^(`{3,})\n.*?\n\1$", re.MULTILINE | re.DOTALL)
_OWNER_WROTE = re.compile(r"^The owner wrote(?: on [\w :-]+)?:\n", re.MULTILINE)
_SOMETHING_ELSE = re.compile(
    r"^(?:The owner (?:forwarded|sent)|The next message is|The reply picks|A \w+ came with"
    r"|Words in it|It holds) ",
    re.MULTILINE,
)
_SECOND_TRY = "\nAn earlier try at this turn was cut off."


def earlier_history(config: Config, db: sqlite3.Connection) -> list[Said]:
    """The oldest first."""
    return sorted([*_in_outbox(db), *_in_transcripts(config, db)], key=lambda said: said.time)


def owners_words(prompt: str) -> list[str]:
    """What a turn's prompt gives as the owner's own. It stops where it could mistake another's for theirs."""
    outside_fences = _FENCED.sub(lambda block: " " * len(block[0]), prompt)
    first = _OWNER_WROTE.search(outside_fences)
    if first is None or _SECOND_TRY in outside_fences:
        return []
    own = _SOMETHING_ELSE.split(prompt[first.end() :])[0]
    return [text.strip() for text in _OWNER_WROTE.split(own) if text.strip()]


def _in_outbox(db: sqlite3.Connection) -> Iterator[Said]:
    if not has_table(db, "outbox"):
        return
    for row in db.execute(_REPLIES):
        yield Said(row["time"], row["chat_id"], row["thread_id"], "leo", "", row["text"], True)
    if not has_table(db, "runs"):
        return
    for row in db.execute(_REPORTS):
        yield Said(row["time"], row["chat_id"], row["thread_id"], "task", row["source"], row["text"], True)


def _in_transcripts(config: Config, db: sqlite3.Connection) -> Iterator[Said]:
    """Only in the owner's own chat is it sure who wrote."""
    if not has_table(db, "chat_conversations"):
        return
    query = "SELECT * FROM chat_conversations WHERE chat_id = ? AND session_id IS NOT NULL"
    for row in db.execute(query, (owner_of(config),)):
        for time, prompt in _prompts(row["session_id"]):
            for text in owners_words(prompt):
                yield Said(time, row["chat_id"], row["thread_id"], "owner", "", text, True)


def _prompts(session_id: str) -> Iterator[tuple[float, str]]:
    """The transcript's format is Claude Code's own, so whatever is not as expected is passed over."""
    lines = []
    with suppress(OSError):
        for path in claude_folder().glob(f"projects/*/{session_id}.jsonl"):
            lines = path.read_bytes().splitlines()
    for line in lines:
        with suppress(ValueError, LookupError, TypeError):
            entry = json.loads(line)
            content = entry["message"]["content"]
            if entry["type"] == "user" and isinstance(content, str) and content.startswith("It is "):
                yield datetime.fromisoformat(entry["timestamp"]).timestamp(), content
