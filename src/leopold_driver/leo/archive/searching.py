"""Finding what was said, by its words."""

import math
import sqlite3
from dataclasses import dataclass
from datetime import date, datetime, time

from leopold_driver.leo.archive.said import Said
from leopold_driver.leo.archive.store import said_in, tables
from leopold_driver.leo.archive.visibility import visible_to
from leopold_driver.leo.archive.words import as_beginnings, as_whole_words, snippet, terms_of
from leopold_driver.leo.config.times import in_zone
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.permissions.audience import Audience

_MATCHES = """SELECT id FROM archive_words
    CROSS JOIN archive INDEXED BY archive_by_id ON id = archive_words.rowid
    WHERE archive_words MATCH ? AND time BETWEEN ? AND ? AND {visible}
    ORDER BY archive_words.rowid DESC LIMIT ?"""


@dataclass(frozen=True)
class Hit:
    number: int
    said: Said
    snippet: str


def search(
    config: Config,
    words: str,
    audience: Audience,
    *,
    since: date | None = None,
    until: date | None = None,
    most: int = 20,
) -> list[Hit]:
    """The latest that hold all the words, the newest first. The days are the owner's, and both count."""
    terms = terms_of(words)
    if not terms:
        return []
    span = _span(since, until, config.timezone)
    with tables(config).reading(config.database) as db:
        query = _MATCHES.format(visible=visible_to(db, audience))
        matches = db.execute(query, (as_beginnings(terms), *span, most)).fetchall()
        if len(matches) == most:
            # Half the places go to whole words, or a month of "category" would hide last year's "cat".
            matches = db.execute(query, (as_whole_words(terms), *span, most // 2)).fetchall() + matches
        rows: list[sqlite3.Row] = []
        for number in list(dict.fromkeys(row["id"] for row in matches))[:most]:
            rows += db.execute("SELECT * FROM archive WHERE id = ?", (number,))
    rows.sort(key=lambda row: (row["time"], row["id"]), reverse=True)
    return [Hit(row["id"], said_in(row), snippet(row["text"], terms)) for row in rows]


def _span(since: date | None, until: date | None, zone: str) -> tuple[float, float]:
    start, end = -math.inf, math.inf
    if since:
        start = in_zone(datetime.combine(since, time.min), zone)
    if until:
        end = in_zone(datetime.combine(until, time.max), zone)
    return start, end
