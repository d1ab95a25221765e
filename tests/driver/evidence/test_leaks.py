import os

import pytest
from driver.snapshot_rig import commit, repository, write

from leopold_driver.driver.evidence.leaks import leaks_in, stand_ins_in
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.workspace.secrets import secrets_of
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.prompts import render

ONE = "q7Lm2Xv9Rt4Kp8Zw3Nc6"
TWO = "Hb1Jd5Fg0SyA7uE2iO9p"


def test_dotenv_files_are_found_near_the_root_and_the_workspace(tmp_path):
    read = [".env", ".envrc", "a/b/.env.local", "a/b/c/work/d/prod.env"]
    passed_over = [".env.example", "sample.env", "node_modules/x/.env", "x/y/z/.env"]
    files = {name: f"KEY={ONE}{index}" for index, name in enumerate(read + passed_over)}
    write(tmp_path, files)
    os.mkfifo(tmp_path / ".env.pipe")

    known = secrets_of(tmp_path, tmp_path / "a/b/c/work")

    assert set(known.names_in(" ".join(files.values()).encode())) == {f"KEY in {name}" for name in read}


def test_a_value_that_head_held_at_the_start_is_no_secret(tmp_path, monkeypatch):
    root = repository(tmp_path / "project")
    commit(root, {"deep/fixture.bin": f"\0{ONE}\0"})
    write(root, {".env": f"OLD_KEY={ONE}"})
    monkeypatch.setenv("NEW_KEY", TWO)

    known = secrets_of(root, root)
    commit(root, {"later": TWO})

    assert known.redact(f"{ONE} {TWO}") == f"{ONE} [redacted NEW_KEY]"


@pytest.mark.parametrize("has_git", [True, False])
def test_a_leak_is_a_secret_that_a_file_which_git_sees_did_not_hold(tmp_path, has_git):
    root = tmp_path / "project"
    if has_git:
        repository(root)
    write(root, {".gitignore": ".env*", ".env": f"A_KEY={ONE}\nB_KEY={TWO}", "notes": ONE, "gone": ONE})
    snapshots = Snapshots(root, tmp_path / "store")
    base = snapshots.take()
    write(root, {"notes": ONE + TWO, "dump.bin": f"\0{ONE}", ".env.bak": ONE, "clean": "DEBUG=true"})
    (root / "gone").unlink()

    leaks = leaks_in(snapshots, Work(base, snapshots.take(base)), secrets_of(root, root))

    assert leaks == [("dump.bin", "A_KEY in .env"), ("notes", "B_KEY in .env")]
    assert "\ndump.bin: A_KEY in .env\nnotes: B_KEY in .env\n" in render("leak", leaks=leaks)


def test_nothing_is_read_when_no_secret_is_known(tmp_path):
    assert leaks_in(Snapshots(tmp_path, tmp_path / "no store"), Work("a", "b"), KnownSecrets()) == []


def test_a_stand_in_counts_where_it_is_new_even_in_an_ignored_file(tmp_path):
    root = repository(tmp_path / "project")
    write(root, {".gitignore": ".env", ".env": f"A_KEY={ONE}", "manual": "[redacted A_KEY]"})
    snapshots, known = Snapshots(root, tmp_path / "store"), secrets_of(root, root)
    base = snapshots.take()
    write(root, {".env": "A_KEY=[redacted A_KEY]", "manual": "[redacted A_KEY]!", "new": "[redacted NAME]"})

    assert stand_ins_in(snapshots, Work(base, snapshots.take(base)), known) == [(".env", "[redacted A_KEY]")]
