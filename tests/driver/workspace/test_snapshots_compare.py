"""Comparing and combining snapshots."""

import re
import tracemalloc

import pytest
from driver.snapshot_rig import held, run_git, state, write
from hypothesis import given
from hypothesis import strategies as st

from leopold_driver.driver.workspace.snapshots import FileChange, Merged, Snapshots
from leopold_driver.driver.workspace.snapshots.shorten import shorten


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def snapshots(work, tmp_path):
    return Snapshots(work, tmp_path / "store", [])


@pytest.fixture
def tree(work, snapshots):
    """Makes the workspace hold just these files, and takes a snapshot."""
    empty = snapshots.take()

    def tree(files, modes=()):
        snapshots.restore(snapshots.take(), empty)
        write(work, files)
        for name in modes:
            (work / name).chmod(modes[name])
        return snapshots.take()

    return tree


def test_changes_count_lines_and_reading_writes_nothing(tree, work, tmp_path):
    a = tree({"edit": "1\n2\n", "gone": "1\n", "mode": "1\n", "same": ""}, {"gone": 0o600})
    b = tree({"edit": "1\n3\n4\n", "dir/new": b"\0", "mode": "1\n", "same": ""}, {"mode": 0o600})
    untouched = state(tmp_path, times=True)
    reader = Snapshots(work, tmp_path / "store", [])
    assert reader.changes(a, b) == [
        FileChange("dir/new", "added", 0, 0),
        FileChange("edit", "modified", 2, 1),
        FileChange("gone", "deleted", 0, 1),
        FileChange("mode", "modified", 0, 0),
    ]
    assert re.findall(r"diff --git a/(\S+)", reader.diff(a, b, ["dir", "gone", "same"], limit=9999)) == [
        "dir/new",
        "gone",
    ]
    assert reader.diff(a, b, [], limit=9999) == ""
    assert [reader.read(b, path) for path in ("same", "gone", "dir", "dir/", "../x")] == [b"", *[None] * 4]
    assert state(tmp_path, times=True) == untouched


def test_git_applies_the_patch(tree, snapshots, work):
    b = tree({"crlf": "a\r\nc\r\n", "bin": b"\0\2", "latin": b"\xe9\n", "é x": "", "run": ""}, {"run": 0o755})
    a = tree({"crlf": "a\r\nb\r\n", "bin": b"\0\1", "gone": "no newline", "run": ""})
    run_git(work, "apply", stdin=b"".join(snapshots.patch(a, b)))
    assert list(snapshots.patch(snapshots.take(), b)) == []


def test_a_huge_file_does_not_hide_the_rest(tree, snapshots):
    a, b = tree({}), tree({"a.lock": "pinned\n" * 20_000, "b.min.js": "x" * 200_000, "z.py": "fix = 1\n"})
    text = snapshots.diff(a, b, limit=4000)
    assert 3800 < len(text.encode()) <= 4000
    assert text.endswith(snapshots.diff(a, b, ["z.py"], limit=4000))
    assert text.count("[cut: ") == 2


@given(st.lists(st.lists(st.text("aé", max_size=400), max_size=8), max_size=12), st.integers(0, 5000))
def test_a_shortened_patch_fits_and_accounts_for_every_file(files, limit):
    lines = [f"{line}\n".encode() for body in files for line in ["diff --git a/x b/x", *body]]
    text = shorten(lines, limit)
    assert len(text.encode()) <= limit
    if sum(map(len, lines)) <= limit:
        assert text.encode() == b"".join(lines)
    elif limit >= 300:
        dropped = re.findall(r"diffs of (\d+) more", text)
        assert text.count("diff --git") + sum(map(int, dropped)) == len(files)
        assert "[cut: " in text


def test_shortening_holds_little_in_memory():
    pieces = (piece for _ in range(300) for piece in [b"diff --git a/x b/x\n", *[b"x" * 9999 + b"\n"] * 10])
    tracemalloc.start()
    try:
        shorten(pieces, 50_000)
        assert tracemalloc.get_traced_memory()[1] < 500_000
    finally:
        tracemalloc.stop()


def test_overlay_takes_removes_and_swaps_only_the_named_paths(tree, snapshots):
    base = tree({"kept": "1", "taken": "1", "gone": "1", "swap": "1"})
    source = tree({"kept": "2", "taken": "2", "swap/inner": "2"}, {"taken": 0o600})
    expected = tree({"kept": "1", "taken": "2", "swap/inner": "2"}, {"taken": 0o600})
    assert snapshots.overlay(base, source, ["taken", "gone", "swap/inner"]) == expected


def test_merge_joins_edits_to_lines_and_modes_without_touching_the_workspace(tree, snapshots, work):
    base = tree({"both": "1\r\n2\r\n3\r\n", "gone": "1", "mode": "1"})
    ours = tree({"both": "A\r\n2\r\n3\r\n", "gone": "1", "mode": "2", "twin": "1"})
    theirs = tree({"both": "1\r\n2\r\nC\r\n", "mode": "1", "twin": "1", "new": ""}, {"mode": 0o600})
    untouched = state(work, times=True)
    merged = snapshots.merge(base, ours, theirs)
    assert state(work, times=True) == untouched
    assert snapshots.read(merged.tree, "both") == b"A\r\n2\r\nC\r\n"
    expected = tree({"both": "A\r\n2\r\nC\r\n", "mode": "2", "twin": "1", "new": ""}, {"mode": 0o600})
    assert merged == Merged(expected, ())


def test_conflicts_are_named_and_stay_as_ours(tree, snapshots, tmp_path):
    base = tree({"line": "1\n", "bin": b"\0a", "gone": "1"})
    ours = tree({"line": "2\n", "bin": b"\0b", "gone": "2", "new": "1", "file": "", "folder/a": ""})
    theirs = tree({"line": "3\n", "bin": b"\0c", "new": "2", "file/a": "", "folder": "", "fine": ""})
    merged = snapshots.merge(base, ours, theirs)
    assert merged.conflicts == ("bin", "file", "folder", "gone", "line", "new")
    assert snapshots.changes(ours, merged.tree) == [FileChange("fine", "added", 0, 0)]
    assert "folder/a" in held(tmp_path / "store", merged.tree)


def test_a_very_large_text_file_is_patched_as_binary_in_small_pieces(tree, snapshots, work):
    b, a = tree({"big": "line\n" * 2_000_000}), tree({})
    assert snapshots.changes(a, b) == [FileChange("big", "added", 0, 0)]
    pieces = list(snapshots.patch(a, b))
    assert b"GIT binary patch\n" in pieces
    run_git(work, "apply", stdin=b"".join(pieces))
    assert snapshots.take() == b
