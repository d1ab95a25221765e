"""Snapshots in a private copy."""

import errno
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from driver.snapshot_rig import commit, held, ignored, repository, state, write

from leopold_driver.driver.workspace.snapshots import (
    MAX_FILE_BYTES,
    LeftOut,
    SnapshotError,
    Snapshots,
    capture,
)


@pytest.fixture
def work(tmp_path):
    return repository(tmp_path / "work")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "the copy"


@pytest.fixture
def snapshots(work, tmp_path):
    return Snapshots(work, tmp_path / "store")


@pytest.fixture
def copy(folder, snapshots):
    return Snapshots(folder, snapshots.store, private=True)


def test_a_copy_is_filled_without_a_sync_and_not_read_again(work, folder, snapshots, copy, monkeypatch):
    write(work, {".gitignore": ".env\n", ".env": "1", "keys/a": "1"})
    (work / "keys").chmod(0o700)
    (work / "empty/inner").mkdir(parents=True)
    (work / "link").symlink_to("keys")
    tree, steps = snapshots.take(), []
    with monkeypatch.context() as patched:
        patched.delattr(os, "fsync")
        patched.delattr(capture, "read_entry")
        assert copy.restore(None, tree, on_progress=lambda *step: steps.append(step)) == ()
        assert copy.take(tree, on_progress=lambda *step: steps.append(step)) == tree
    assert state(folder) == state(work)
    assert steps == [(4, 4), (4, 4)]


def test_a_same_size_edit_right_after_a_restore_is_seen(work, folder, snapshots, copy):
    write(work, {"a": "1"})
    tree = snapshots.take()
    for _ in range(5):
        copy.restore(None, tree)
        written = (folder / "a").stat().st_mtime_ns
        (folder / "a").write_text("2")
        os.utime(folder / "a", ns=(written, written))
        assert copy.read(copy.take(tree), "a") == b"2"


def test_whatever_is_in_the_way_goes_and_no_link_is_followed(work, folder, snapshots, copy, tmp_path):
    write(work, {"gone": "1", "grows": "1", "linked/gone": "1"})
    before = snapshots.take()
    copy.restore(None, before)
    os.truncate(folder / "grows", MAX_FILE_BYTES + 1)
    assert copy.take(before) == before
    (work / "gone").unlink()
    (work / "linked/gone").unlink()
    write(work, {"file": "2", "linked/a": "2", "folder/a": "2"})
    write(folder, {"gone": "edited", "file/locked/x": "", "folder": ""})
    (folder / "file/locked").chmod(0o500)
    (folder / "linked").rename(tmp_path / "outside")
    (folder / "linked").symlink_to(tmp_path / "outside")
    outside = state(tmp_path / "outside")
    assert copy.restore(before, snapshots.take()) == ()
    assert state(folder) == state(work)
    assert state(tmp_path / "outside") == outside


def test_pinned_paths_are_neither_read_nor_restored(work, folder, snapshots, copy):
    write(work, {"config": "owner", "made/old": "owner"})
    before = snapshots.take()
    copy.restore(None, before)
    write(folder, {"config": "setup", "made/new": "setup", "extra": "setup"})
    copy.pin(["config", "made", "extra"])
    assert copy.take(before) == before
    pinned = state(folder)
    write(work, {"config": "later", "made/old": "later"})
    after = snapshots.take()
    copy.restore(before, after)
    assert state(folder) == pinned
    assert copy.take(after) == after


def test_what_a_copy_never_had_stays_out(work, folder, snapshots, copy):
    write(work, {".gitignore": "node_modules/\n", "node_modules/x": ""})
    before = snapshots.take()
    copy.restore(None, before)
    write(folder, {"new": ""})
    after = copy.take(before)
    (folder / "node_modules").symlink_to(work / "node_modules")
    assert copy.take(after) == after
    assert copy.left_out == {"node_modules": LeftOut.DEPENDENCIES}


def test_git_looks_no_higher_than_the_ceiling(work, tmp_path):
    commit(work, {".gitignore": "*.txt\n"})
    write(work, {"state/copy/a.txt": ""})
    store = tmp_path / "store"
    for ceiling in (None, work / "state"):
        tree = Snapshots(work / "state/copy", store, private=True, ceiling=ceiling).take()
        assert held(store, tree) == ["a.txt"]
    tree = Snapshots(work / "state/copy", store, private=True, ceiling=work).take()
    assert ignored(store, tree) == ["a.txt"]


def test_filling_changes_only_the_content_of_regular_files(work, folder, snapshots, copy):
    write(work, {"run": "1", "kept": "1"})
    (work / "run").chmod(0o700)
    (work / "link").symlink_to("run")
    copy.restore(None, snapshots.filled(snapshots.take(), ["run", "link", "absent"], b"spoilt"))
    write(work, {"run": "spoilt"})
    assert state(folder) == state(work)


def test_instances_write_the_same_files_to_one_store_at_once(work, tmp_path):
    write(work, {str(number): str(number) for number in range(100)})
    with ThreadPoolExecutor(4) as pool:
        (tree,) = set(pool.map(lambda _: Snapshots(work, tmp_path / "store").take(), range(4)))
    assert len(held(tmp_path / "store", tree)) == 100


@pytest.mark.parametrize("private", [False, True])
def test_a_full_disk_is_named_with_the_path(work, folder, snapshots, monkeypatch, private):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write(work, {"src/a": "1"})
    tree = snapshots.take()
    folder.mkdir()
    monkeypatch.setattr(os, "fchmod", full)
    with pytest.raises(SnapshotError, match=re.escape(f"{folder}/src/a: No space left")):
        Snapshots(folder, snapshots.store, private=private).restore(None, tree)
