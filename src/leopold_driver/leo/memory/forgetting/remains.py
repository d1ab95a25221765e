"""Looks for the text again, so that the owner hears where it really is left."""

import codecs
from pathlib import Path

from leopold_driver.leo.config.values import Config
from leopold_driver.leo.memory.forgetting import places
from leopold_driver.leo.memory.forgetting.phrase import Phrase, decoded, is_binary
from leopold_driver.leo.memory.store import TABLES

_CHUNK_BYTES = 4 << 20
_OVERLAP_BYTES = 4096
_TABLES_WITH_TEXT = """SELECT name FROM sqlite_master WHERE type = 'table'
    AND name NOT GLOB 'archive_words*' AND name NOT IN ('versions', 'sqlite_sequence')"""
_TABLES_IN_WORDS = {
    "archive": "a message that has only just come; repeat this command",
    "memory_files": "the present copy of a file that is named here",
    "outbox": "a message that has yet to be sent, or a button",
    "outbox_files": "a file that has yet to be sent",
    "chat_updates": "a message that has yet to be answered",
}


def beyond_reach(config: Config, phrase: Phrase) -> dict[Path, str]:
    """The files that hold the text and are never edited, each with the reason."""
    edited = {*places.memory_files(config), *places.task_logs(config), *places.saved_prompts(config)}
    left = {}
    for path in (*sorted(edited), *places.other_files(config), *places.claude_files(config)):
        if phrase.is_in(path.name):
            left[path] = "its name holds it"
    for path in sorted(edited):
        if _is_binary_file(path):
            left |= _holding([path], phrase, "it is not plain text")
    others = [path for path in places.other_files(config) if path not in edited]
    left |= _holding(others, phrase, "yours to edit or delete")
    for path, why in _holding(places.claude_files(config), phrase, "Claude Code's transcript").items():
        left[path] = "Claude Code's auto memory" if path.parent.name == "memory" else why
    return left


def missed(config: Config, phrase: Phrase) -> dict[Path, str]:
    """Of all that should be clear now, what is not."""
    edited = [*places.memory_files(config), *places.task_logs(config), *places.saved_prompts(config)]
    texts = [path for path in edited if not _is_binary_file(path)]
    left = _holding(texts, phrase, "it could not be edited, or has just been written again")
    tables = [_TABLES_IN_WORDS.get(table, f"the table {table}") for table in _tables_holding(config, phrase)]
    if tables:
        left[config.database] = "; ".join(tables)
    return left


def _holding(paths: list[Path], phrase: Phrase, why: str) -> dict[Path, str]:
    found = {}
    for path in paths:
        try:
            if _file_holds(path, phrase):
                found[path] = why
        except FileNotFoundError:
            continue
        except OSError as error:
            found[path] = f"not looked in: {error.strerror}"
    return found


def _is_binary_file(path: Path) -> bool:
    try:
        return is_binary(path.read_bytes())
    except OSError:
        return False


def _file_holds(path: Path, phrase: Phrase) -> bool:
    with path.open("rb") as file:
        tail = b""
        while chunk := file.read(_CHUNK_BYTES):
            if _holds(tail + chunk, phrase):
                return True
            tail = chunk[-_OVERLAP_BYTES:]
    return False


def _holds(content: str | bytes, phrase: Phrase) -> bool:
    text = content if isinstance(content, str) else _as_text(content)
    return phrase.is_in_any_spelling(text)


def _as_text(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    if is_binary(content):
        return content.decode(errors="replace")
    return "\n".join(map(decoded, content.splitlines()))


def _tables_holding(config: Config, phrase: Phrase) -> list[str]:
    with TABLES.reading(config.database) as db:
        tables = [row["name"] for row in db.execute(_TABLES_WITH_TEXT)]
    found = []
    for table in tables:
        # Read first and searched after, so that Leo is not kept waiting.
        with TABLES.reading(config.database) as db:
            rows = db.execute(f'SELECT * FROM "{table}"').fetchall()
        if any(_holds(value, phrase) for row in rows for value in row if isinstance(value, str | bytes)):
            found.append(table)
    return found
