"""Who may be shown what. Every query for a conversation or a task has `visible_to` among its conditions."""

import sqlite3

from leopold_driver.database import has_table
from leopold_driver.leo.permissions.audience import Audience


def visible_to(db: sqlite3.Connection, audience: Audience) -> str:
    """The owner alone sees everything. Others see what was said in their chat while it was not private."""
    if audience.is_private:
        return "1"
    return f"(NOT is_private AND {in_chat(db, audience.chat_id)})"


def in_chat(db: sqlite3.Connection, chat_id: str) -> str:
    """A condition that holds under both of a group's ids: it gets a new one when it becomes a supergroup."""
    ids = {chat_id}
    if has_table(db, "outbox_migrations"):
        for row in db.execute("SELECT old, new FROM outbox_migrations WHERE ? IN (old, new)", (chat_id,)):
            ids.update(row)
    literals = [db.execute("SELECT quote(?)", (each,)).fetchone()[0] for each in ids]
    return f"chat_id IN ({', '.join(literals)})"
