import pytest

from leopold_driver import LeopoldError
from leopold_driver.database import Tables

FIRST = Tables("notes", [["CREATE TABLE notes (text)"]])
SECOND = Tables("notes", [*FIRST.steps, ["ALTER TABLE notes ADD COLUMN seen DEFAULT 0"]])


def test_rows_survive_a_migration_and_a_newer_database_is_refused(tmp_path):
    path = tmp_path / "state/leo.db"
    with FIRST.transaction(path) as database:
        database.execute("INSERT INTO notes VALUES ('kept')")
    with pytest.raises(LeopoldError, match="syntax"), SECOND.transaction(path) as database:
        database.execute("DELETE FROM notes").execute("nonsense")

    with SECOND.transaction(path) as database:
        assert [tuple(row) for row in database.execute("SELECT * FROM notes")] == [("kept", 0)]
    with pytest.raises(LeopoldError, match="newer release"), FIRST.transaction(path):
        pass
    assert path.stat().st_mode & 0o777 == 0o600
