"""The conversations that began before something was forgotten. Each may know it, and would save it again.

They are listed apart from the chat's own tables, which a running chat writes over from what it has in hand.
"""

from sqlite3 import Connection

from leopold_driver.database import Tables, has_table
from leopold_driver.leo.config.values import Config

TABLES = Tables("forgetting", [["CREATE TABLE ended_sessions (session_id TEXT PRIMARY KEY)"]])
_CHAT_TABLES = ("chat_conversations", "chat_set_aside")


def end_all(config: Config) -> None:
    with TABLES.transaction(config.database) as db:
        db.executemany("INSERT OR IGNORE INTO ended_sessions VALUES (?)", _sessions(db))


def is_ended(config: Config, session_id: str | None) -> bool:
    """If so, it must have no further turn, not even one for saving."""
    with TABLES.reading(config.database) as db:
        return bool(db.execute("SELECT 1 FROM ended_sessions WHERE session_id = ?", (session_id,)).fetchall())


def _sessions(db: Connection) -> list[tuple[str]]:
    sessions: list[tuple[str]] = []
    for table in _CHAT_TABLES:
        if has_table(db, table):
            sessions += map(tuple, db.execute(f"SELECT session_id FROM {table} WHERE session_id IS NOT NULL"))
    return sessions
