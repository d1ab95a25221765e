"""Moving the workspace between snapshots loses nothing."""

import itertools
import os
import shutil
import signal
import sys

import pytest
from driver.snapshot_rig import repository, state, write
from fork_rig import run_forked
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.driver.workspace.snapshots import SnapshotError, Snapshots

ODD_NAMES = ["a b", ":(top)x", "*", "-n", 'q"\\', "new\nline", "tab\t", "é", "git~1", "x" * 255]


@pytest.fixture
def work(tmp_path):
    return repository(tmp_path / "work")


@pytest.fixture
def snapshots(work, tmp_path):
    return Snapshots(work, tmp_path / "store", [])


def clear(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def edit(folder, parts, action):
    for depth in range(1, len(parts)):
        parent = folder.joinpath(*parts[:depth])
        if parent.is_symlink() or not parent.is_dir():
            clear(parent)
            parent.mkdir()
    path = folder.joinpath(*parts)
    clear(path)
    match action:
        case (content, mode):
            path.write_bytes(content)
            path.chmod(mode)
        case "folder":
            path.mkdir()
        case str(target):
            path.symlink_to(target)


contents = st.sampled_from([b"", b"a\r\nb\n", b"\0\xff"]) | st.binary(max_size=8)
files = st.tuples(contents, st.sampled_from([0o644, 0o755, 0o600, 0o664, 0o444, 0o700]))
paths = st.lists(st.sampled_from(["a", "b", "a.b"]), min_size=1, max_size=3)
edits = st.lists(
    st.tuples(paths, files | st.sampled_from([None, "folder", "a", "..", "gone"])), min_size=2, max_size=8
)


@settings(max_examples=10)
@given(edits, edits)
def test_snapshot_any_edits_restore_is_the_identity(tmp_path_factory, setup, item):
    work, store = tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp("store")
    write(work, {".gitignore": "b\n"})
    snapshots = Snapshots(work, store, [])
    for step in setup:
        edit(work, *step)
    before, original = snapshots.take(), state(work, folders=False)
    for step in item:
        edit(work, *step)
    after, edited = snapshots.take(before), state(work, folders=False)
    differing = {path for path in original | edited if original.get(path) != edited.get(path)}

    later = Snapshots(work, store, [])
    assert {change.path for change in later.changes(before, after)} == differing
    assert (before == after) == (not differing)
    assert later.restore(after, before) == ()
    assert state(work, folders=False) == original
    assert later.restore(before, after) == ()
    assert state(work, folders=False) == edited

    copy = Snapshots(work, store, private=True)
    copy.restore(after, before)
    assert state(work, folders=False) == original
    assert copy.take(before) == before


def test_odd_names_come_back(work, snapshots):
    names = [*ODD_NAMES, os.fsdecode(b"latin\xe9")] if sys.platform == "linux" else ODD_NAMES
    write(work, {name: os.fsencode(name) for name in names} | {".gitignore": "x\n"})
    before, original = snapshots.take(), state(work)
    for name in names:
        assert snapshots.read(before, name) == os.fsencode(name)
        (work / name).unlink()
    after = snapshots.take(before)
    assert [change.path for change in snapshots.changes(before, after)] == sorted(names)
    assert snapshots.diff(before, after, ["*"], limit=9999).count("diff --git") == 1
    assert snapshots.restore(after, before) == ()
    assert state(work) == original


def test_private_files_and_folders_come_back_private(work, snapshots):
    write(work, {"keys/deleted": "1", "rewritten": "1"})
    for name, mode in {"keys": 0o700, "keys/deleted": 0o600, "rewritten": 0o600}.items():
        (work / name).chmod(mode)
    before, original = snapshots.take(), state(work)
    clear(work / "keys")
    edit(work, ["rewritten"], (b"2", 0o644))
    snapshots.restore(snapshots.take(before), before)
    assert state(work) == original


def test_what_someone_changed_since_is_left_alone_and_named(work, snapshots):
    write(work, dict.fromkeys(["edited", "deleted", "removed", "plain", "same"], "before"))
    before = snapshots.take()
    write(work, dict.fromkeys(["edited", "added", "removed", "plain"], "item"))
    (work / "deleted").unlink()
    after = snapshots.take(before)
    write(work, dict.fromkeys(["edited", "added", "deleted", "same"], "owner"))
    (work / "removed").unlink()
    expected = state(work, times=True)
    assert snapshots.restore(after, before) == ("added", "deleted", "edited", "removed")
    assert (work / "plain").read_text() == "before"
    assert state(work, times=True) | {"plain": None} == expected | {"plain": None}


def test_emptied_folders_go_unless_they_hold_caches_or_were_there(work, snapshots):
    write(work, {".gitignore": "*.pyc\n", "was_a_file": "1"})
    (work / "empty").mkdir()
    (work / "became_a_file").mkdir()
    before = snapshots.take()
    clear(work / "was_a_file")
    clear(work / "became_a_file")
    names = ["new/deep/a", "empty/a", "logs/a", "logs/a.pyc", "was_a_file/a.pyc", "became_a_file"]
    write(work, dict.fromkeys(names, ""))
    assert snapshots.restore(snapshots.take(before), before) == ("was_a_file",)
    kept = [".gitignore", "became_a_file", "empty", "logs", "logs/a.pyc", "was_a_file", "was_a_file/a.pyc"]
    assert sorted(state(work)) == kept
    assert (work / "became_a_file").is_dir()


def test_a_file_that_the_target_left_out_is_not_removed(work, snapshots):
    write(work, {".gitignore": "coverage/\n", "coverage/notes": "mine"})
    before = snapshots.take()
    write(work, {".gitignore": ""})
    assert snapshots.restore(snapshots.take(), before) == ("coverage/notes",)
    assert (work / "coverage/notes").read_text() == "mine"


def test_nothing_is_written_or_removed_through_a_symlinked_parent(work, snapshots, tmp_path):
    write(work, {"folder/edited": "before", "folder/deleted": "before"})
    before = snapshots.take()
    write(work, {"folder/edited": "item", "folder/added": "item"})
    (work / "folder/deleted").unlink()
    after = snapshots.take(before)
    (work / "folder").rename(tmp_path / "elsewhere")
    (work / "folder").symlink_to(tmp_path / "elsewhere")
    untouched = state(tmp_path / "elsewhere")
    assert snapshots.restore(after, before) == ("folder/deleted", "folder/edited")
    assert state(tmp_path / "elsewhere") == untouched


def test_a_damaged_store_overwrites_nothing(work, snapshots, tmp_path):
    write(work, {"a": "before"})
    before = snapshots.take()
    write(work, {"a": "item"})
    after = snapshots.take(before)
    clear(tmp_path / "store/objects")
    (tmp_path / "store/objects").mkdir()
    with pytest.raises(SnapshotError, match="damaged"):
        snapshots.restore(after, before)
    assert (work / "a").read_text() == "item"


KILLED_RESTORE = """
import itertools, os, pathlib, signal, sys
from leopold_driver.driver.workspace.snapshots import Snapshots

work, store, current, target, last_step = sys.argv[1:]
steps = itertools.count()

def die(event, args):
    if event in ("os.rename", "os.rmdir", "os.mkdir", "os.chmod") and next(steps) == int(last_step):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
Snapshots(pathlib.Path(work), pathlib.Path(store)).restore(current, target)
"""


def test_a_restore_killed_at_any_step_is_finished_by_the_next(work, snapshots, tmp_path):
    write(work, {"edited": "before", "file": "before", "folder/inner": "before"})
    before, original = snapshots.take(), state(work)
    clear(work / "file")
    clear(work / "folder")
    write(work, {"edited": "item", "file/inner": "item", "folder": "item", "new/added": "item"})
    after = snapshots.take(before)

    for step in itertools.count():
        command = [sys.executable, "-c", KILLED_RESTORE, work, tmp_path / "store", after, before, str(step)]
        code = run_forked(command).returncode
        assert (work / "edited").read_text() in ("before", "item")
        assert snapshots.restore(after, before) == ()
        assert state(work) == original
        if code != -signal.SIGKILL:
            break
        snapshots.restore(before, after)
    assert code == 0
    assert step >= 8
