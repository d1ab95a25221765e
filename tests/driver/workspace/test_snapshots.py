"""What a snapshot holds."""

import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from driver.snapshot_rig import commit, held, repository, run_git, state, write

from leopold_driver.driver.workspace.snapshots import (
    MAX_FILE_BYTES,
    FileChange,
    LeftOut,
    SnapshotError,
    Snapshots,
    capture,
    listing,
)
from leopold_driver.git import GitError, git


@pytest.fixture
def work(tmp_path):
    return repository(tmp_path / "my work")


@pytest.fixture
def snapshots(work, tmp_path):
    return Snapshots(work, tmp_path / "store", [])


def test_tracked_and_unignored_files_are_held_under_every_ignore_source(work, home, tmp_path):
    write(home, {".config/git/ignore": "*.global\n"})
    write(work, {".gitignore": "*.log\nbuild/\n", ".git/info/exclude": "*.local\n"})
    commit(work, {"app/kept.log": "", "app/build/kept": "", "outside": ""})
    names = ["new", "a.log", "a.global", "a.local", "build/out", "deep/er/new", "deep/er/b.log"]
    write(work / "app", dict.fromkeys(names, ""))
    snapshots = Snapshots(work / "app", tmp_path / "store", [])
    assert held(tmp_path / "store", snapshots.take()) == ["build/kept", "deep/er/new", "kept.log", "new"]


def test_bytes_are_raw_whatever_attributes_and_config_say(work, snapshots):
    run_git(work, "config", "--global", "core.autocrlf", "true")
    run_git(work, "config", "--global", "filter.shout.clean", "tr a-z A-Z")
    content = b"$Id: old $\r\nmixed\nends\r\n"
    write(work, {".gitattributes": "* text eol=lf ident filter=shout\n", "a.txt": content})
    before = snapshots.take()
    (work / "a.txt").unlink()
    assert snapshots.restore(snapshots.take(before), before) == ()
    assert snapshots.read(before, "a.txt") == (work / "a.txt").read_bytes() == content


def test_the_brief_the_store_and_drafts_are_never_held(work):
    write(work, {"a": "", "plans/real.md": "", "state/journal": "", ".a.12.leopold-draft": ""})
    (work / "PLAN.md").symlink_to("plans/real.md")
    snapshots = Snapshots(
        work, work / "store", [work / "PLAN.md", work / "STOP", work / "state", work.parent]
    )
    before = snapshots.take()
    write(work, {"STOP": ""})
    assert snapshots.take(before) == before
    assert held(work / "store", before) == ["a"]


def test_a_changed_gitignore_moves_nothing_in_or_out(work, snapshots, tmp_path):
    write(work, {".gitignore": ".env\nbuild/\n*.log\n", ".env": "secret", "build/x": "", "logs/a.log": ""})
    write(work, {"notes": "mine", "docs/a": ""})
    before = snapshots.take()
    write(work, {".gitignore": "notes\ndocs/\n", "notes": "edited", "logs/new.py": ""})
    resumed = Snapshots(work, tmp_path / "store", [])
    after = resumed.take(before)
    assert held(tmp_path / "store", after) == [".gitignore", "docs/a", "logs/new.py", "notes"]
    assert resumed.restore(after, before) == ()
    assert (work / "notes").read_text() == "mine"
    assert (work / ".env").read_text() == "secret"


def test_submodules_and_nested_repositories_are_plain_files(work, snapshots, tmp_path):
    library = repository(tmp_path / "library")
    commit(library, {"code": "1\n", ".gitignore": "*.o\n", "kept.o": ""})
    run_git(work, "-c", "protocol.file.allow=always", "submodule", "add", library, "sub")
    write(repository(work / "fresh"), {"file": "1\n"})
    write(work, {"sub/built.o": "", "broken/.git": "gitdir: nowhere\n", "broken/file": ""})
    before, original = snapshots.take(), state(work)
    expected = [".gitmodules", "broken/file", "fresh/file", "sub/.gitignore", "sub/code", "sub/kept.o"]
    assert held(tmp_path / "store", before) == expected
    write(work, {"sub/code": "2\n", "fresh/file": "2\n"})
    after = snapshots.take(before)
    assert [change.path for change in snapshots.changes(before, after)] == ["fresh/file", "sub/code"]
    snapshots.restore(after, before)
    assert state(work) == original


def test_a_linked_worktree_has_its_own_tracked_files(work, tmp_path):
    commit(work, {".gitignore": "*.log\n", "kept.log": ""})
    run_git(work, "worktree", "add", tmp_path / "linked")
    write(tmp_path / "linked", {"new": "", "a.log": ""})
    snapshots = Snapshots(tmp_path / "linked", tmp_path / "store", [])
    assert held(tmp_path / "store", snapshots.take()) == [".gitignore", "kept.log", "new"]


@pytest.mark.parametrize("ignored_from_above", [False, True])
def test_a_folder_without_git_of_its_own_gets_default_ignores(tmp_path, ignored_from_above):
    if ignored_from_above:
        write(repository(tmp_path / "outer"), {".gitignore": "*\n"})
    folder = tmp_path / "outer/plain"
    write(folder, dict.fromkeys(["a.py", ".venv/x", "web/node_modules/x", "__pycache__/x", "a.tmp"], ""))
    write(folder, {".gitignore": "*.tmp\n"})
    snapshots = Snapshots(folder, tmp_path / "store", [])
    assert held(tmp_path / "store", snapshots.take()) == [".gitignore", "a.py"]


@pytest.mark.parametrize("settle_ns", [capture.SETTLE_NS, 0])
def test_a_same_size_edit_with_the_same_mtime_is_seen(work, snapshots, monkeypatch, settle_ns):
    monkeypatch.setattr(capture, "SETTLE_NS", settle_ns)
    file = work / "a"
    for content in (b"1", b"2", b"3"):
        file.write_bytes(content)
        os.utime(file, (1, 1))
        assert snapshots.read(snapshots.take(), "a") == content


def test_an_edit_is_seen_on_a_clock_too_coarse_to_show_it(work, snapshots, monkeypatch):
    for module in (capture, listing):
        monkeypatch.setattr(module, "fingerprint", lambda status: (0, 0, 0, 0, status.st_mode))
    for content in (b"1", b"2"):
        write(work, {"a": content})
        assert snapshots.read(snapshots.take(), "a") == content


def test_a_fresh_file_that_is_deleted_leaves_a_settled_folder(work, snapshots, monkeypatch):
    write(work, {"old": ""})
    monkeypatch.setattr(capture, "SETTLE_NS", -(10**9))
    before = snapshots.take()
    monkeypatch.setattr(capture, "SETTLE_NS", 10**12)
    write(work, {"fresh": ""})
    assert snapshots.take() != before
    (work / "fresh").unlink()
    assert snapshots.take() == before


def test_very_large_files_are_listed_and_never_touched(work, snapshots):
    write(work, {"big": "", "grows": "small"})
    os.truncate(work / "big", MAX_FILE_BYTES + 1)
    before = snapshots.take()
    assert snapshots.left_out == {"big": LeftOut.TOO_BIG}
    os.truncate(work / "big", 5)
    os.truncate(work / "grows", MAX_FILE_BYTES + 1)
    assert snapshots.take(before) == before
    assert snapshots.left_out == {"big": LeftOut.TOO_BIG, "grows": LeftOut.TOO_BIG}


def test_sockets_and_fifos_are_passed_over(work, snapshots, tmp_path, monkeypatch):
    write(work, {"a": ""})
    os.mkfifo(work / "fifo")
    monkeypatch.chdir(work)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
        assert held(tmp_path / "store", snapshots.take()) == ["a"]


def test_what_became_unreadable_is_listed_and_does_not_count_as_deleted(work, snapshots, tmp_path):
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root can read anything")
    write(work, {"file": "", "folder/inner": ""})
    before = snapshots.take()
    script = (
        "import sys, pathlib; from leopold_driver.driver.workspace.snapshots import Snapshots;"
        "s = Snapshots(*map(pathlib.Path, sys.argv[1:3])); print(s.take(sys.argv[3]), *sorted(s.left_out))"
    )
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    (work / "file").chmod(0)
    (work / "folder").chmod(0)
    try:
        output = subprocess.check_output(
            [*as_a_user, sys.executable, "-c", script, work, tmp_path / "store", before]
        )
    finally:
        (work / "folder").chmod(0o755)
    assert output.decode().split() == [before, "file", "folder"]


def test_the_users_git_is_byte_identical_throughout(work, snapshots):
    commit(work, {"staged": "0\n", "unstaged": "0\n", "stashed": "0\n", "touched": "0\n"})
    write(work, {"stashed": "1\n"})
    run_git(work, "stash")
    write(work, {"staged": "1\n"})
    run_git(work, "add", "staged")
    write(work, {"staged": "2\n", "unstaged": "1\n", "untracked": "1\n"})
    os.utime(work / "touched", (1, 1))
    original, original_git = state(work), state(work / ".git", times=True)

    before = snapshots.take()
    write(work, dict.fromkeys(["staged", "unstaged", "untracked", "stashed", "new"], "item\n"))
    after = snapshots.take(before)
    assert len(snapshots.changes(before, after)) == 5
    assert snapshots.diff(before, after, limit=9999).count("diff --git") == 5
    assert snapshots.merge(after, snapshots.overlay(after, before, ["new"]), before).tree == before
    assert snapshots.restore(after, before) == ()
    assert state(work) == original
    assert state(work / ".git", times=True) == original_git


def test_snapshots_outlive_the_users_repository(work, snapshots, tmp_path):
    commit(work, {"a": "committed"})
    before = snapshots.take()
    shutil.rmtree(work / ".git")
    (work / "a").unlink()
    later = Snapshots(work, tmp_path / "store", [])
    assert later.restore(later.take(before), before) == ()
    assert (work / "a").read_text() == "committed"


def test_leftovers_of_a_kill_do_not_block_the_next_run(work, snapshots, tmp_path):
    before = snapshots.take()
    leftovers = ["index.lock", "config.lock", "HEAD.lock", "packed-refs.lock", "refs/unused.lock"]
    write(tmp_path / "store", dict.fromkeys([*leftovers, "objects/pack/tmp_pack_abcdef"], ""))
    write(work, {"a": "1\n"})
    later = Snapshots(work, tmp_path / "store", [])
    assert later.changes(before, later.take(before)) == [FileChange("a", "added", 1, 0)]


def test_an_exported_repository_does_not_redirect_git(work, snapshots, tmp_path, monkeypatch):
    commit(work, {".gitignore": "*.log\n", "kept.log": ""})
    other = repository(tmp_path / "other")
    untouched = state(other / ".git")
    monkeypatch.setenv("GIT_DIR", str(other / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(other / ".git/index"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(other / ".git/objects"))
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    write(work, {"new": ""})
    tree = snapshots.take()
    assert snapshots.read(tree, "kept.log") == snapshots.read(tree, "new") == b""
    assert state(other / ".git") == untouched


def test_git_is_out_of_reach_of_the_terminals_ctrl_c(work):
    alias = f"alias.group=!'{sys.executable}' -c 'import os; print(os.getpgrp())'"
    assert int(git("-c", alias, "group", cwd=work)) != os.getpgrp()


def test_threads_may_share_an_instance(work, snapshots):
    def add(number):
        write(work, {str(number): str(number)})
        return snapshots.read(snapshots.take(), str(number))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add, range(8))) == [b"%d" % number for number in range(8)]


def test_faults_are_named(work, snapshots, monkeypatch):
    before = snapshots.take()
    for unknown in ("--help", ""):
        with pytest.raises(SnapshotError, match="there is no snapshot"):
            snapshots.restore(before, unknown)
    with pytest.raises(SnapshotError, match="there is no snapshot"):
        snapshots.changes(before, "1" * 40)
    write(work, {".git/index": "damaged" * 10})
    with pytest.raises(GitError, match="git ls-files failed"):
        snapshots.take()
    monkeypatch.setenv("PATH", "")
    with pytest.raises(GitError, match="install git"):
        snapshots.take()
