import json

import pytest
from released.archive import state_folder, unpack

from leopold_driver.driver.journal.file import VERSION, Journal, read_journal
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.values import Edits, Work
from leopold_driver.driver.states import State


@pytest.fixture
def history_of(tmp_path):
    def history_of(*steps):
        lines = [{"kind": kind, "time": 1.0, "item": None, "data": data} for kind, data in steps]
        path = tmp_path / "journal.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in [{"version": 1}, *lines]))
        return fold(read_journal(path))

    return history_of


def started(key, base, kind="item_started"):
    return kind, {"key": key, "state": "running", "text": key, "base": base, "tree": base, "patch": None}


def landed(key, tree):
    words = {"why": "", "text": key, "fingerprint": "", "notes": ""}
    return "item_landed", {"key": key, "state": "verified", "tree": tree, "green": [], "tick": [key]} | words


def undone(key, position):
    data = {"key": key, "state": "open", "untick": [key], "undone": [position], "move": ["c", "d"]}
    return "item_reopened", data


def test_a_landing_gets_its_base_from_the_items_start_and_its_id_from_its_position(history_of):
    committed = "committed", {"landing": 1, "sha": "abc", "made_commit": True, "message": ""}
    both = started("one", "a"), landed("one", "b"), started("two", "b"), landed("two", "c")

    history = history_of(*both, committed, undone("one", 0))

    assert [(one.work, one.commit, one.undone) for one in history.landings] == [
        (Work("a", "b"), None, True),
        (Work("b", "c"), "abc", False),
    ]
    assert history.unapplied == Edits(move=Work("c", "d"), untick=("one",))


def test_an_undo_whose_landing_was_deleted_takes_no_other_items(history_of):
    history = history_of(started("two", "b"), landed("two", "c"), undone("one", 0))

    assert [one.undone for one in history.landings] == [False]


def test_a_pause_counts_only_if_the_item_was_not_taken_up_again(history_of):
    paused = started("one", "a"), ("item_paused", {"key": "one", "tree": "b"})

    left = history_of(*paused).items["one"]
    finished = history_of(*paused, started("one", "a", "item_resumed"), landed("one", "c")).items["one"]

    assert (left.state, left.left_edits, left.left_work) == (State.OPEN, True, Work("a", "b"))
    assert (finished.state, finished.left_edits) == (State.VERIFIED, False)


def test_what_a_notice_did_besides_is_still_done(history_of):
    reset = "notice", {"key": "one", "state": "open", "message": "Afresh.", "move": ["b", "a"]}

    history = history_of(started("one", "a"), ("notice", {"message": "A tag.", "git_changed": True}), reset)

    assert (history.items["one"].state, history.git_changed) == (State.OPEN, True)
    assert (history.notices, history.unapplied) == (["A tag.", "Afresh."], Edits(move=Work("b", "a")))


@pytest.mark.parametrize("name", ["parked", "stopped", "killed_jobs", "undone"])
def test_reading_leaves_the_file_alone_and_writing_upgrades_it_with_nothing_lost(tmp_path, name):
    unpack(name, tmp_path / "project")
    path = state_folder(tmp_path / "project") / "journal.jsonl"
    content = path.read_bytes()

    records = list(read_journal(path))
    assert path.read_bytes() == content
    Journal(path)

    assert json.loads(path.read_bytes().splitlines()[0]) == {"version": VERSION}
    assert list(read_journal(path)) == records
