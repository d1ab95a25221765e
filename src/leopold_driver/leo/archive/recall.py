"""What was said lately, or around one message. Each list has the oldest first."""

import sqlite3

from leopold_driver.leo.archive.said import Said
from leopold_driver.leo.archive.store import said_in, tables
from leopold_driver.leo.archive.visibility import in_chat, visible_to
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.permissions.audience import Audience

_ALL = -1


def last_exchanges(config: Config, chat_id: str, thread_id: int, audience: Audience, most: int) -> list[Said]:
    """The last messages of people and of Leo in one conversation, without reports."""
    with tables(config).reading(config.database) as db:
        condition = f"{in_chat(db, chat_id)} AND thread_id = ? AND speaker != 'task'"
        return _latest(db, audience, most, condition, thread_id)


def last_report(config: Config, task_name: str, audience: Audience) -> Said | None:
    with tables(config).reading(config.database) as db:
        reports = _latest(db, audience, 1, "speaker = 'task' AND name = ?", task_name)
    return next(iter(reports), None)


def reports_since(config: Config, since: float, chat_id: str | None, audience: Audience) -> list[Said]:
    """Those that went to this chat or, with None, to any."""
    with tables(config).reading(config.database) as db:
        condition = "speaker = 'task' AND time > ?"
        if chat_id is not None:
            condition += f" AND {in_chat(db, chat_id)}"
        return _latest(db, audience, _ALL, condition, since)


def owner_said_since(config: Config, since: float, audience: Audience, most: int) -> list[Said]:
    """The last of them, if there are more."""
    with tables(config).reading(config.database) as db:
        return _latest(db, audience, most, "speaker = 'owner' AND time > ?", since)


def around(config: Config, number: int, audience: Audience, each_side: int) -> dict[int, Said]:
    """A hit and its neighbours in its conversation, by their numbers. Empty if it may not be seen."""
    with tables(config).reading(config.database) as db:
        visible = f"SELECT * FROM archive WHERE {visible_to(db, audience)}"
        hit = db.execute(f"{visible} AND id = ?", (number,)).fetchone()
        if hit is None:
            return {}
        near = f"{visible} AND {in_chat(db, hit['chat_id'])} AND thread_id = ? AND (time, id)"
        values = (hit["thread_id"], hit["time"], number, each_side)
        before = db.execute(f"{near} < (?, ?) ORDER BY time DESC, id DESC LIMIT ?", values).fetchall()
        after = db.execute(f"{near} > (?, ?) ORDER BY time, id LIMIT ?", values).fetchall()
    return {row["id"]: said_in(row) for row in (*reversed(before), hit, *after)}


def _latest(
    db: sqlite3.Connection, audience: Audience, most: int, condition: str, *values: object
) -> list[Said]:
    rows = db.execute(
        f"SELECT * FROM archive WHERE {visible_to(db, audience)} AND {condition}"
        " ORDER BY time DESC, id DESC LIMIT ?",
        (*values, most),
    )
    return [said_in(row) for row in reversed(rows.fetchall())]
