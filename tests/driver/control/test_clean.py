import os
import shutil

import pytest
from released.archive import unpack
from typer.testing import CliRunner

from leopold_driver.cli.leopold import build_app
from leopold_driver.driver.control.clean import clean, pruning, survey_all
from leopold_driver.driver.control.clean.sizes import size_of
from leopold_driver.driver.journal.file import Journal
from leopold_driver.driver.journal.folder import Busy, StateFolder
from leopold_driver.driver.journal.inbox import Message, post
from leopold_driver.driver.journal.records import Committed, Notice
from leopold_driver.driver.workspace.snapshots import SnapshotError, Snapshots


def leopold(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, content="left"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def snapshots(root, state):
    return Snapshots(root, state.snapshots(root))


def stray_snapshot(root, state):
    (root / "stray").write_bytes(os.urandom(200_000))
    tree = snapshots(root, state).take()
    (root / "stray").unlink()
    return tree


@pytest.fixture
def root(tmp_path):
    return tmp_path.resolve() / "my project"


@pytest.fixture
def stored(root):
    def unpacked(name):
        unpack(name, root)
        return StateFolder(root / ".leopold/PLAN.md")

    return unpacked


def test_undo_and_drive_work_after_a_clean_and_ignored_files_stay_on_record(project, model):
    plan = "- [ ] @tool `echo one > one; echo new > local.db`\n"
    made = project(plan, "- review: off", {".gitignore": "*.db\n", "local.db": "old\n"})
    made.drive()
    state = StateFolder(made.brief / "PLAN.md")
    stray = stray_snapshot(made.root, state)
    copy = put(state.copies / "left/file")

    leopold("clean", "--yes")

    assert not copy.exists()
    with pytest.raises(SnapshotError):
        snapshots(made.root, state).paths(stray)
    assert "Nothing to free" in leopold("clean")
    leopold("undo", made.brief, 1)
    assert (made.has("one"), made.read("local.db")) == (False, "old\n")
    made.drive()
    assert made.read("one") == "one\n"
    Journal(state.journal).append(Committed("", state.history().landings[-1].id, "a" * 40))
    shutil.rmtree(made.root)
    assert "keeps versions of ignored files" in leopold("clean", "--yes")
    assert state.journal.exists()


def test_set_aside_work_and_what_a_notice_names_survive_a_clean_that_is_killed(stored, root, monkeypatch):
    state = stored("parked")
    named = stray_snapshot(root, state)
    Journal(state.journal).append(Notice(f"As it was: git show {named}:files/stray"))
    stray_snapshot(root, state)
    diffs = [leopold("diff", root, number) for number in (1, 2)]

    def killed(path):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(pruning, "remove_tree", killed)
        with pytest.raises(KeyboardInterrupt):
            clean(state.root, state.path)

    assert clean(state.root, state.path) > 200_000
    assert [leopold("diff", root, number) for number in (1, 2)] == diffs
    assert len(snapshots(root, state).read(named, "stray")) == 200_000


@pytest.mark.parametrize(
    ("flags", "words"), [((), "add --yes"), (("--dry-run", "--yes"), "Nothing was changed")]
)
def test_nothing_is_freed_without_a_yes(stored, flags, words):
    state = stored("finished")
    put(state.copies / "left/file")
    before = files_in(state.root)
    shown = leopold("clean", *flags)
    assert words in shown
    assert str(state.plan_path) in shown
    assert files_in(state.root) == before


def test_a_live_run_is_left_alone(stored, root):
    state = stored("finished")
    copy = put(state.copies / "live/file")
    with state.claim(root, "drive"):
        assert "Nothing to free" in leopold("clean", "--yes")
        with pytest.raises(Busy):
            clean(state.root, state.path)
    assert copy.exists()


def test_a_killed_drives_copies_stay(stored):
    state = stored("killed_jobs")
    before = files_in(state.copies)
    assert "keeps a killed drive's copies" in leopold("clean", "--yes")
    assert files_in(state.copies) == before != {}


@pytest.mark.parametrize("line", ['{"kind": "unheard_of"}', '{"version": 99}'])
def test_nothing_goes_from_a_run_whose_journal_cannot_be_read(stored, line):
    state = stored("committed")
    put(state.copies / "left/file")
    state.journal.write_text(f"{line}\n{state.journal.read_text()}")
    before = files_in(state.path)
    assert "unreadable" in leopold("clean", "--yes")
    assert files_in(state.path) == before


def test_a_committed_run_goes_whole_only_when_its_project_is_gone(stored, root):
    state = stored("committed")
    with state.claim(root, "drive"):
        locks = len(list(state.root.glob("workspaces/*")))
    state.plan_path.unlink()
    leopold("clean", "--yes")
    assert state.journal.exists()
    shutil.rmtree(root)
    leopold("clean", "--yes")
    assert survey_all(state.root) == []
    assert len(list(state.root.glob("workspaces/*"))) == locks - 1


@pytest.mark.parametrize(
    ("name", "leave", "reason"),
    [
        ("finished", lambda state: None, "uncommitted work"),
        ("committed", lambda state: put(state.kept / "item/model.bin"), "could not land"),
        ("committed", lambda state: put(state.path / "interview.json"), "interview"),
        ("committed", lambda state: post(state, Message("answer", "key", "Yes.")), "answer"),
        (
            "committed",
            lambda state: Journal(state.journal).append(Notice(f"{state.originals}/a")),
            "originals",
        ),
    ],
)
def test_what_exists_nowhere_else_outlives_its_project(stored, root, name, leave, reason):
    state = stored(name)
    leave(state)
    shutil.rmtree(root)
    assert reason in leopold("clean", "--yes")
    assert state.journal.exists()


def test_a_hard_linked_file_counts_once_and_only_with_all_its_names(tmp_path):
    owners = tmp_path / "owners"
    owners.write_bytes(os.urandom(100_000))
    twins = [tmp_path / "one", tmp_path / "two"]
    for twin in twins:
        twin.hardlink_to(owners)
    assert size_of(twins) == 0
    assert 100_000 <= size_of([owners, *twins]) < 200_000
