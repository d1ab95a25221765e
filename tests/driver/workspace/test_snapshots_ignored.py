"""Which ignored files a snapshot holds, and how they are compared and merged."""

import json
import os
import shutil

import pytest
from driver.snapshot_rig import commit, held, ignored, repository, run_git, write

from leopold_driver.artifacts import is_built
from leopold_driver.driver.workspace.snapshots import (
    MAX_FILE_BYTES,
    FileChange,
    LeftOut,
    Snapshots,
    admission,
    walk,
)
from leopold_driver.driver.workspace.snapshots.found import Size


@pytest.fixture
def work(tmp_path):
    return repository(tmp_path / "work")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def snapshots(work, store):
    return Snapshots(work, store)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(admission, "FOLDER_LIMIT", Size(1000, 5))
    monkeypatch.setattr(admission, "TOTAL_LIMIT", Size(2000, 12))


def numbered(folder, count):
    return {f"{folder}/{number}": "" for number in range(count)}


def test_each_ignored_path_is_held_or_left_out_for_a_reason(work, store, snapshots):
    rules = ".env\ntmp/\ndist/\n__pycache__/\nnode_modules\ntarget/\nbuild/\nvendor/\n*.pyc\nPods/*\n"
    kept = [".env", "dist/app.js", "notes/.gitignore", "notes/a", "php/vendor/mine.c", "tmp/deep/note"]
    reasons = {
        LeftOut.CACHE: {"a/__pycache__": "x", "target": "CACHEDIR.TAG", "tmp/.ruff_cache": "x"},
        LeftOut.CONFIGURED_BUILD: {"build/debug": "CMakeCache.txt", "meson": "meson-private/x"},
        LeftOut.DEPENDENCIES: {
            "tmp/node_modules": "x/.git/HEAD",
            "env": "pyvenv.cfg",
            "vendor": "autoload.php",
            "Pods": "x",
        },
    }
    write(work, dict.fromkeys([*kept, "env/CACHEDIR.TAG"], "") | {".gitignore": rules})
    write(work, {f"{folder}/{name}": "" for inside in reasons.values() for folder, name in inside.items()})
    write(work, {f"{folder}/.gitignore": "# made by a tool\n*\n" for folder in ("env", "meson", "notes")})
    (work / "node_modules").symlink_to("elsewhere")
    tree = snapshots.take()
    assert held(store, tree) == [".gitignore"]
    assert ignored(store, tree) == sorted([*kept, "node_modules"])
    assert snapshots.read(tree, "node_modules") == b"elsewhere"
    assert snapshots.left_out == {path: reason for reason, paths in reasons.items() for path in paths}
    assert snapshots.surroundings(tree).left_out == snapshots.left_out
    assert Snapshots(work, store).take(tree) == tree


def test_a_tracked_placeholder_does_not_bring_dependencies_in(work, store, snapshots):
    commit(work, {".gitignore": "node_modules/\n", "node_modules/.gitkeep": ""})
    write(work, {"node_modules/left/index.js": ""})
    assert ignored(store, snapshots.take()) == []
    assert snapshots.left_out == {"node_modules/left": LeftOut.DEPENDENCIES}


def test_the_largest_go_first_and_are_not_sized_again(work, store, snapshots, small_limits, monkeypatch):
    write(work, {".gitignore": "/*\n!.gitignore\n", ".env": "1", "huge": ""})
    write(work, {"heavy/a": "x" * 1001, "dist/a": "x" * 1001, "b/a": "x" * 900, "c/a": "x" * 800})
    write(work, {"d": "x" * 700} | numbered("many", 6) | numbered("five", 5) | numbered("four", 4))
    write(work, numbered("three", 3))
    os.truncate(work / "huge", MAX_FILE_BYTES + 1)
    tree = snapshots.take()
    too_big = dict.fromkeys(["heavy", "many", "huge", "b", "five"], LeftOut.TOO_BIG)
    assert snapshots.left_out == too_big | {"dist": LeftOut.CACHE}
    assert {path.split("/")[0] for path in ignored(store, tree)} == {".env", "c", "d", "four", "three"}

    sized = []
    monkeypatch.setattr(walk, "has_more_than", lambda folder, _: sized.append(os.path.basename(folder)))
    assert snapshots.take() == tree
    assert sorted(sized) == ["c", "four", "three"]


def test_a_held_folder_keeps_its_files_and_takes_the_new_ones_that_fit(work, store, snapshots, small_limits):
    write(work, {".gitignore": "tmp/\nlib/\n", "tmp/old": "", "lib/old": "", "tmp/grows": ""})
    before = snapshots.take()
    write(work, {".gitignore": "tmp/\n", "tmp/new": "", "lib/new": ""} | numbered("tmp/flood", 4))
    after = snapshots.take(before)
    assert ignored(store, after) == ["lib/old", "tmp/grows", "tmp/new", "tmp/old"]
    assert held(store, after) == [".gitignore", "lib/new"]
    os.truncate(work / "tmp/grows", MAX_FILE_BYTES + 1)
    assert snapshots.take(after) == after
    assert snapshots.left_out == dict.fromkeys(["tmp/flood", "tmp/grows"], LeftOut.TOO_BIG)


def test_an_ignored_repository_is_ordinary_work_even_in_a_copy(work, store, snapshots, tmp_path):
    write(work, {".gitignore": "third/\n", "third/note": ""})
    write(repository(work / "third/lib"), {".gitignore": ".env\n", ".env": "", "code": ""})
    tree = snapshots.take()
    assert held(store, tree) == [".gitignore", "third/lib/.gitignore", "third/lib/code"]
    assert ignored(store, tree) == ["third/lib/.env", "third/note"]
    copy = Snapshots(repository(tmp_path / "copy"), store, private=True)
    copy.restore(None, tree)
    write(tmp_path / "copy", {"third/lib/new": "1\n"})
    assert copy.changes(tree, copy.take(tree)) == [FileChange("third/lib/new", "added", 1, 0)]


def test_included_files_pass_the_limits_but_dependencies_never_do(work, store, small_limits):
    write(work, {".gitignore": "/*\n!.gitignore\n"} | numbered("models", 13) | numbered("data/raw", 6))
    names = ["data/deep/a.keep", ".cache/b.keep", ".cache/c", "node_modules/d.keep", "data/.venv/e.keep"]
    write(work, dict.fromkeys(names, ""))
    snapshots = Snapshots(work, store, include=["# ours", "models/", "*.keep"])
    tree = snapshots.take()
    assert ignored(store, tree) == sorted([*names[:2], *numbered("models", 13)])
    assert sorted(snapshots.left_out) == [".cache/c", "data/.venv", "data/raw", "node_modules"]
    assert snapshots.take() == snapshots.take(tree) == tree


def test_changes_name_ignored_files_and_no_patch_shows_them(work, snapshots):
    write(work, {".gitignore": ".env\nkey\n", ".env": "old secret\n", "key": "secret"})
    a = snapshots.take()
    write(work, {".gitignore": "key\n", ".env": "new secret\n"})
    (work / "key").chmod(0o600)
    for b in (snapshots.take(a), snapshots.take()):
        found = [(change.path, change.status, change.ignored) for change in snapshots.changes(a, b)]
        assert found == [
            (".env", "modified", True),
            (".gitignore", "modified", False),
            ("key", "modified", True),
        ]
        assert snapshots.diff(a, b, limit=9999).count("diff --git") == 1
        assert b"secret" not in b"".join(snapshots.patch(a, b))


def test_being_ignored_is_no_difference_by_itself(work, snapshots):
    write(work, {"same": "1", "edited": b"\0a"})
    base = snapshots.take()
    write(work, {"edited": b"\0b"})
    theirs = snapshots.take()
    write(work, {"edited": b"\0a", ".git/info/exclude": "*\n"})
    ours, inode = snapshots.take(), (work / "same").stat().st_ino
    assert ours != base
    assert snapshots.changes(base, ours) == []
    merged = snapshots.merge(base, ours, theirs)
    assert merged.conflicts == merged.ignored_conflicts == ()
    assert snapshots.read(merged.tree, "edited") == b"\0b"
    assert snapshots.restore(ours, theirs) == ()
    assert (work / "same").stat().st_ino == inode
    assert (work / "edited").read_bytes() == b"\0b"


def test_a_database_and_its_log_conflict_and_move_together(work, snapshots):
    write(work, {".gitignore": "dev.db*\n", "dev.db": b"\0a", "code": "a"})
    base = snapshots.take()
    write(work, {"dev.db": b"\0item", "code": "item"})
    theirs = snapshots.take(base)
    write(work, {"dev.db": b"\0a", "dev.db-wal": b"\0owner", "code": "owner"})
    ours = snapshots.take(base)
    merged = snapshots.merge(base, ours, theirs)
    assert (merged.tree, merged.conflicts) == (ours, ("code",))
    assert merged.ignored_conflicts == ("dev.db", "dev.db-wal")
    assert snapshots.restore(base, theirs) == ("code", "dev.db")


def test_a_version_1_snapshot_is_a_base_that_never_costs_an_ignored_file(work, store, snapshots):
    write(work, {".gitignore": ".env\n", "code": "old"})
    old = snapshots.take()
    assert run_git(store, "show", f"{old}:version") == b"1"
    record = {"version": 1, "left_out": [".env"], "empty_folders": [], "folder_modes": {}}
    write(store, {f"surroundings/{old}.json": json.dumps(record)})
    write(work, {".gitignore": "", ".env": "secret", "code": "new"})

    later = Snapshots(work, store)
    new = later.take(old)
    assert run_git(store, "show", f"{new}:version") == b"2"
    assert ignored(store, new) == [".env"]
    assert [change.path for change in later.changes(old, new)] == [".gitignore", "code"]
    assert later.read(later.merge(new, new, old).tree, ".env") == b"secret"
    assert later.restore(new, old) == ()
    assert (work / ".env").read_text() == "secret"
    assert (work / "code").read_text() == "old"


def test_ignored_files_come_back_and_built_ones_look_old(work, snapshots):
    write(work, {".gitignore": "dist/\ntmp/\n", "dist/app.js": "1", "tmp/note": "1"})
    commit(work, {"build/script": "1"})
    before = snapshots.take()
    for folder in ("dist", "tmp", "build"):
        shutil.rmtree(work / folder)
    assert snapshots.restore(snapshots.take(before), before) == ()
    source = (work / ".gitignore").stat().st_mtime
    older = [
        path for path in ("dist/app.js", "tmp/note", "build/script") if (work / path).stat().st_mtime < source
    ]
    assert older == ["dist/app.js"]


def test_what_is_built_is_told_by_name():
    built = ["web/dist/a.js", ".next/x", "src/a.egg-info/PKG-INFO", "lib/a.o", "run.log", "target/"]
    source = ["lib/a.py", "bin/run", "tmp/notes", ".env", "build.py", "src/logs/handler.py", "site/a.md"]
    assert [path for path in built + source if is_built(path)] == built
