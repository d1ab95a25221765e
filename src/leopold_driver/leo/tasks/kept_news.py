"""What a precheck printed for a run that was then held. It may not print that a second time."""

from contextlib import suppress

from leopold_driver.database import DatabaseError, Tables
from leopold_driver.leo.config.values import Config

_MOST_CHARACTERS = 1 << 16

_TABLES = Tables("kept_news", [["CREATE TABLE kept_news (task TEXT PRIMARY KEY, text TEXT NOT NULL)"]])


def keep(config: Config, task_name: str, news: str) -> None:
    with _TABLES.transaction(config.database) as database:
        database.execute("REPLACE INTO kept_news VALUES (?, ?)", (task_name, news[-_MOST_CHARACTERS:]))


def read(config: Config, task_name: str) -> str:
    with _TABLES.transaction(config.database) as database:
        row = database.execute("SELECT text FROM kept_news WHERE task = ?", (task_name,)).fetchone()
    return row["text"] if row else ""


def joined(kept: str, fresh: str) -> str:
    if f"\n{fresh}\n" in f"\n{kept}\n":
        return kept
    return "\n\n".join(filter(None, (kept, fresh)))


def forget(config: Config, task_name: str) -> None:
    """A fault here must not cost the answer. At worst the news is given once more."""
    with suppress(DatabaseError), _TABLES.transaction(config.database) as database:
        database.execute("DELETE FROM kept_news WHERE task = ?", (task_name,))
