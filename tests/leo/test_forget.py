import json
import sqlite3
import time
from contextlib import closing

import pytest

from leo_rig import Leo
from leopold_driver.errors import LeopoldError, UsageError
from leopold_driver.files import replace_file
from leopold_driver.leo import archive
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.chat.ledger import Ledger, Memory
from leopold_driver.leo.drives.wording import literal
from leopold_driver.leo.memory.forgetting import conversations, remains, removal
from leopold_driver.leo.memory.forgetting.phrase import Phrase
from leopold_driver.leo.memory.history import Author, changes, recording
from leopold_driver.leo.memory.undo import material, undo
from leopold_driver.leo.permissions.audience import OWNER_ALONE
from leopold_driver.leo.permissions.restriction import MARKER
from leopold_driver.leo.tasks import follow_ups, kept_news
from leopold_driver.telegram import Address, Outbox
from leopold_driver.telegram.tables import TABLES

FACT = "- Zoë owes Quillon 40.\n"


@pytest.fixture
def leo(home):
    leo = Leo(home)
    leo.memory = leo.write(home / ".claude/agent-memory/leo/MEMORY.md", f"Likes tea.\n{FACT}")
    return leo


def say(config, text):
    archive.keep(config, archive.Said(time.time(), "1", 0, "owner", "Ann Quillon", text, True), key=text)


def forget(config, text):
    removal.forget(config, Phrase(text), removal.plan_for(config, Phrase(text)))


@pytest.mark.parametrize(
    ("text", "content", "left"),
    [
        ("zoe", "a\r\nZOË's\r\n\r\nb".encode(), b"a\r\n\r\nb"),
        ("Zoë", b"\xef\xbb\xbfzoe\n\xff kept\nZo\xeb", b"\xef\xbb\xbf\xff kept\n"),
        ("Ann", b"planning\nannual\n_Ann_\n", b"planning\nannual\n"),
        ("elm  street", b"in Elm\n  Street now\nElm\n\nStreet\n", b"Elm\n\nStreet\n"),
        ("O'Brien", "O\u2019Brien\nBrien\n".encode(), b"Brien\n"),
        ("北京", "我住在北京市\n南京\n".encode(), "南京\n".encode()),
        ("c++ (old)", b"C++ (old)\ncc old\n", b"cc old\n"),
    ],
)
def test_the_lines_with_the_whole_words_go_and_the_rest_stays_byte_for_byte(text, content, left):
    assert Phrase(text).taken_from(content) == left


@pytest.mark.parametrize("text", ["", " ", "-", "\u0301"])
def test_a_text_with_no_word_is_refused(text):
    with pytest.raises(UsageError):
        Phrase(text)


def test_nothing_of_it_is_left_in_the_home_and_the_rest_can_still_be_undone(leo):
    config = leo.config
    gone = leo.write(leo.memory.with_name("quillon.md"), "A lender.\n")
    changes(config)
    with recording(config, Author("task", "heartbeat")):
        gone.unlink()
        leo.memory.write_text(f"Likes tea.\n{FACT}Quillon wrote.\nKeeps bees.\n")
    for name in ("USER.md", "daily/2026-01-02.md", "state/notes/-5/MEMORY.md", "state/heartbeat.log.1"):
        leo.write(name, f"Stays.\n{FACT}")
    prepare_agent(config).save()
    kept_news.keep(config, "heartbeat", FACT)
    say(config, FACT)
    say(config, "The bees swarmed.")
    Outbox(config.database).add(Address("1"), FACT)
    with TABLES.transaction(config.database) as db:
        db.execute("UPDATE outbox SET state = 'delivered'")

    result = leo.command("memory", "forget", "QUILLON", stdin="y\n")

    assert (result.returncode, "still in" in result.stdout) == (0, False)
    files = [path for path in leo.home.rglob("*") if path.is_file()]
    assert [path for path in files if b"quillon" in path.read_bytes().lower()] == []
    assert leo.read("daily/2026-01-02.md") == "Stays.\n"
    assert "Keeps bees." in json.loads(leo.read("state/agents/chat.json"))["leo"]["prompt"]
    assert len(archive.search(config, "bees", OWNER_ALONE)) == 1
    assert list(material(config)[leo.memory]) == ["Keeps bees."]
    undo(config, 1)
    assert leo.memory.read_text() == "Likes tea.\n"


def test_no_byte_of_it_stays_in_the_database_however_it_was_spelled(leo):
    config, outbox, secret = leo.config, Outbox(leo.config.database), "Xyzzyqué_7 <A&B>"
    for number in range(12):
        say(config, f"tide {number} " + "filler " * 900 + secret * (number % 2))
    entry = outbox.add(Address("1"), literal(f"It is {secret}."), key="once")
    Ledger(config.database).remember(Address("1"), Memory(answer=json.dumps([f"So:\n{secret}"]).encode()))
    follow_ups.recent(config, config.tasks["heartbeat"], OWNER_ALONE)
    with closing(sqlite3.connect(config.database)) as db:
        db.execute("INSERT INTO follow_ups VALUES ('heartbeat', '1', 1, 'a', ?, 0)", (secret,))
        db.execute("UPDATE outbox SET state = 'delivered'")
        # As where SQLite was built to leave deleted rows in free pages.
        db.executescript(
            "PRAGMA secure_delete = 0; CREATE TABLE old AS SELECT * FROM archive; DROP TABLE old"
        )

    forget(config, secret)

    assert b"zzyq" not in config.database.read_bytes().lower()
    assert remains.missed(config, Phrase(secret)) == {}
    assert len(archive.search(config, "tide", OWNER_ALONE)) == 6
    assert outbox.add(Address("1"), "Again", key="once") == entry


def test_conversations_end_only_if_something_was_forgotten(leo):
    config, ledger = leo.config, Ledger(leo.config.database)
    ledger.remember(Address("1"), Memory("live"))
    ledger.set_aside(Address("-5"), Memory("aside"))
    forget(config, "unheard of")
    assert not conversations.is_ended(config, "live")
    forget(config, "zoe")
    ended = [name for name in ("live", "aside", "later", None) if conversations.is_ended(config, name)]
    assert ended == ["live", "aside"]


def test_it_names_only_the_places_that_really_hold_it(leo):
    project = "".join(letter if letter.isalnum() else "-" for letter in str(leo.workspace))
    holding = [
        leo.write(leo.home / f".claude/projects/{project}/a.jsonl", json.dumps("Hello\nZoë")),
        leo.write("inbox/lease.txt", "Zoe signs."),
        leo.write("HEARTBEAT.md", "- Ask Zoë.\n"),
        leo.write(leo.memory.with_name("photo.bin"), "\0\nZoë\n"),
        leo.write(leo.memory.with_name("zoe.md"), "A friend.\n"),
    ]
    clear = leo.write("inbox/other.txt", "Zoetrope.")
    leo.write("daily/a.md", "A zoetrope.\n")
    say(leo.config, "A zoetrope.")
    Outbox(leo.config.database).add(Address("1"), "Zoë rang.")
    before = [path.read_bytes() for path in holding]

    shown, _, left = leo.command("memory", "forget", "zoe", "--yes").stdout.partition("It is still in:")

    assert [path for path in (*holding, clear, leo.memory) if str(path) in left] == holding
    assert [path.read_bytes() for path in holding] == before
    assert "and stay: zoetrope" in shown
    assert "yet to be sent" in left
    assert len(archive.search(leo.config, "zoetrope", OWNER_ALONE)) == 1


def test_nothing_goes_without_a_yes_or_in_bulk_unseen_or_for_an_agent(leo, monkeypatch):
    text = "".join(f"The fact {number}.\n" for number in range(4)) + FACT
    leo.memory.write_text(text)
    tries = [("zoe", "--dry-run", "--yes"), ("zoe",), ("the", "--yes")]
    assert [leo.command("memory", "forget", *words).returncode for words in tries] == [0, 1, 2]
    monkeypatch.setenv(MARKER, "1")
    assert leo.command("memory", "forget", "zoe", "--yes").returncode == 2
    assert leo.memory.read_text() == text


def test_a_line_that_was_not_shown_is_not_removed(leo):
    plan = removal.plan_for(leo.config, Phrase("zoe"))
    leo.memory.write_text(f"{FACT}Zoë paid.\n")
    with pytest.raises(LeopoldError, match="changed meanwhile"):
        removal.forget(leo.config, Phrase("zoe"), plan)
    assert leo.memory.read_text() == f"{FACT}Zoë paid.\n"


def test_what_a_run_adds_while_the_file_is_being_replaced_is_kept(leo, monkeypatch):
    late = ["Keeps bees.\n"]

    def replace_after_a_write(path, content):
        with path.open("a") as file:
            file.writelines(late)
        late.clear()
        replace_file(path, content)

    monkeypatch.setattr(removal, "replace_file", replace_after_a_write)
    forget(leo.config, "zoe")
    assert leo.memory.read_text() == "Likes tea.\nKeeps bees.\n"
