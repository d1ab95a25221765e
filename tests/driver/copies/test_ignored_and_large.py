"""What git ignores, and what is too big to copy, is the owner's too. Work on it is never unseen."""

import shlex

import pytest
from driver.copies.owner_rig import TOO_BIG, both_locks, files_of, make_big, notices, report_of, tools
from git_rig import contents, sh

from leopold_driver.driver.journal.folder import state_root
from leopold_driver.testing import Call
from rig import bash, cast, heard_by, report, states

IGNORES = "tmp/\n*.db\n.env\n*.bin\nnode_modules/\n"
HAVOC = """
grep -q KEY .env && grep -q idea tmp/notes || exit 9
rm -r tmp; echo wiped > dev.db; echo MORE=2 >> .env; echo new > new.db
"""
NESTED = "git init -q inner; cd inner; echo 'x = 1' > code.py; git add -A; git commit -qm Inner"


def with_ignored_files(project, plan, guardrails):
    here = project(plan, guardrails, {".gitignore": IGNORES, "havoc.sh": HAVOC})
    for name, text in {"tmp/notes": "idea\n", "dev.db": "rows\n", ".env": "KEY=secret\n"}.items():
        here.write(name, text)
    return here


@both_locks
def test_only_an_item_that_lands_changes_ignored_files_large_files_or_dependencies(project, lock):
    wreck = "sh havoc.sh; echo x >> model.bin; rm -rf model.bin node_modules/old; mkdir node_modules/stray"
    after = (
        "grep -q idea tmp/notes && grep -q rows dev.db && ! grep MORE .env && ! test -e new.db"
        " && test -d node_modules/old -a ! -d node_modules/stray && touch node_modules/new"
    )
    here = with_ignored_files(project, tools(f"{wreck}; exit 7", after), f"- lock: {lock}")
    here.write("node_modules/old/index.js", "")
    make_big(here.root / "model.bin")
    before = files_of(here.root)

    assert states(here.drive()) == ["failed", "verified"]

    assert files_of(here.root) == before | {"node_modules/new": b""}
    assert not here.has("node_modules/stray")
    assert "model.bin" in notices(here)
    assert "dev.db" in report_of(here)


def test_undo_restores_the_ignored_files_that_a_landed_item_changed(project):
    here = with_ignored_files(project, tools("sh -e havoc.sh"), "- lock: auto")
    before = files_of(here.root)

    assert states(here.drive()) == ["verified"]

    assert (here.read("dev.db"), here.read(".env")) == ("wiped\n", "KEY=secret\nMORE=2\n")
    assert not here.has("tmp/notes")
    assert all(name in report_of(here) for name in ("dev.db", ".env", "tmp/notes", "new.db"))
    assert "secret" not in report_of(here)
    assert here.leopold("undo", "1").returncode == 0
    assert files_of(here.root) == before


def test_copy_and_worktreeinclude_bring_large_files_that_an_item_still_cannot_spoil(project):
    plan = tools("echo x >> a.bin && echo x >> b.bin && exit 7", "head -qc 6 a.bin b.bin > seen")
    here = project(plan, "- lock: hooks\n- copy: a.bin", {".gitignore": IGNORES, ".worktreeinclude": "b.bin"})
    make_big(here.root / "a.bin")
    make_big(here.root / "b.bin")
    before = files_of(here.root)

    result = here.drive()

    assert states(result) == ["failed", "verified"]
    assert "exit 7" in result.items[0].why
    assert files_of(here.root) == before | {"seen": b"start\nstart\n"}
    assert not [line for line in notices(here).splitlines() if "absent" in line and "a.bin" in line]


def test_with_no_kernel_layer_a_write_by_the_checkouts_path_is_denied_with_the_copys(project, model):
    here = project("- [ ] stray\n  @check false\n", "- lock: hooks\n- max_attempts: 1")
    root = shlex.quote(str(here.root))
    calls = [
        Call("Write", {"file_path": str(here.root / "new"), "content": "theirs\n"}),
        bash(f"echo theirs >> {root}/README.md"),
        bash(f"cd {root} && touch stray"),
        bash(f"cp README.md {root}/copied"),
    ]
    model.script = cast({"stray": [*calls, report()]})

    assert states(here.drive()) == ["failed"]

    assert files_of(here.root) == {"README.md": b"A project.\n"}
    assert len(here.heard("denied")) == len(calls)
    assert all(str(state_root()) in request.latest for request in heard_by(model, "worker")[1:])
    assert str(state_root()) not in report_of(here)


def test_work_in_an_ignored_repository_is_shown_and_new_source_that_git_ignores_goes_back(project, model):
    here = project("- [ ] build\n", "", {".gitignore": "inner/\nlib/\n"}, verify=["test -f README.md"])
    sh(NESTED, here.root)
    hidden = "echo 'z = 2' >> inner/code.py; mkdir lib; echo 'y = 1' > lib/feature.py"
    model.script = cast({"build": [bash(hidden), report(), bash("mv lib src"), report()]})

    assert states(here.drive()) == ["verified"]

    assert "lib/feature.py" in heard_by(model, "worker")[2].latest
    assert (here.has("lib/feature.py"), here.has("src/feature.py")) == (False, True)
    assert here.read("inner/code.py") == "x = 1\nz = 2\n"
    assert "inner/code.py" in heard_by(model, "reviewer")[0].prompt
    assert "inner/code.py" in report_of(here)


@both_locks
def test_a_script_cannot_commit_in_an_ignored_repository(project, lock):
    script = "cd inner; echo 'x = 2' > code.py; git commit -qam Sneaked\n"
    here = project(tools("sh save.sh"), f"- lock: {lock}", {".gitignore": "inner/\n", "save.sh": script})
    sh(NESTED, here.root)
    before = contents(here.root / "inner")

    result = here.drive()

    assert states(result) == ["failed"]
    assert contents(here.root / "inner") == before


@pytest.mark.parametrize("guardrails", ["- protect: data.csv", ""], ids=["protected", "unprotected"])
def test_a_file_that_grows_too_big_to_review_earns_no_tick(project, guardrails):
    grow = f"dd if=/dev/null of=data.csv bs=1 seek={TOO_BIG}"
    here = project(tools("sh grow.sh"), guardrails, {"data.csv": "a,b\n", "grow.sh": grow})

    result = here.drive()

    assert states(result) == ["failed"]
    assert "data.csv" in result.items[0].why
    assert here.read("data.csv") == "a,b\n"
