"""Taking messages out of the archive for good."""

from collections.abc import Callable, Iterable

from leopold_driver.leo.archive.said import Said
from leopold_driver.leo.archive.store import delete, said_in, tables
from leopold_driver.leo.config.values import Config


def holding(config: Config, matches: Callable[[str], bool]) -> dict[int, Said]:
    """Those with a match in their text or their author's name, by their numbers."""
    with tables(config).reading(config.database) as db:
        rows = db.execute("SELECT * FROM archive ORDER BY id").fetchall()
    return {row["id"]: said_in(row) for row in rows if matches(row["text"]) or matches(row["name"])}


def remove(config: Config, numbers: Iterable[int]) -> None:
    """Their bytes may stay in the file's free space until it is vacuumed."""
    with tables(config).transaction(config.database) as db:
        delete(db, list(numbers))
        # A deletion only adds a note to the index. The words stay in it until it is merged.
        db.execute("INSERT INTO archive_words (archive_words) VALUES ('optimize')")
