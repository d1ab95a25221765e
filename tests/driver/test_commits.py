import os
import shlex
import shutil
import signal
import subprocess
import sys

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leopold_driver.cli.commit import commit as command
from leopold_driver.driver.control.commits import CannotCommit, commit_finished
from leopold_driver.driver.journal.folder import Busy
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.messages import message_of
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace import sealing
from leopold_driver.driver.workspace.ledger import Ledger

LINES = "".join(f"{number}\n" for number in range(1, 21))


def tools(*commands):
    return "".join(f"- [ ] @tool `{command}`\n" for command in commands)


def swap(old, new, name="lines"):
    return f"perl -pi -e 's/^{old}\\b/{new}/' {name}"


def sh(here, command):
    subprocess.run(["bash", "-ec", command], cwd=here.root, check=True, capture_output=True)


def commit(here):
    return anyio.run(commit_finished, Ledger(*load_as_driven(here.brief), [here.events.append]))


def status(here):
    return here.git("status", "--porcelain", "--", ".", ":!.leopold").splitlines()


def changed(here, *arguments):
    lines = here.git(*arguments, "--unified=0", "--", ".", ":!.leopold").splitlines()
    return [line for line in lines if line[:1] in ("+", "-") and line[:3] not in ("+++", "---")]


def files_by_commit(here):
    """Oldest first, without the project's first commit."""
    shas = here.git("rev-list", "--reverse", "HEAD").split()[1:]
    return [here.git("show", "--format=", "--name-only", "--no-renames", sha).split() for sha in shas]


def on_disk(here):
    paths = (path for path in here.root.rglob("*") if ".git" not in path.parts and path.is_file())
    return {path: (path.read_bytes(), path.lstat().st_ctime_ns) for path in paths}


def refused(here, words):
    before = here.git("rev-parse", "HEAD"), here.git("ls-files", "--stage"), on_disk(here)
    with pytest.raises(CannotCommit, match=words):
        commit(here)
    assert (here.git("rev-parse", "HEAD"), here.git("ls-files", "--stage"), on_disk(here)) == before


def test_each_item_gets_a_commit_and_the_owners_changes_stay_as_they_were(project):
    plan = tools(swap(10, "ten"), "exit 1", "true", f"{swap('ten', 'TEN')}; touch new")
    here = project(plan, files={"lines": LINES}, verify=["test -f lines"])
    sh(here, f"{swap(1, 'staged')}; git add lines; {swap(20, 'unstaged')}; echo mine > notes")
    here.drive()
    before = on_disk(here)

    commits = commit(here)

    assert [made.number for made in commits] == [1, 4]
    assert [made.sha for made in commits] == here.git("rev-list", "--reverse", "HEAD~2..").split()
    assert files_by_commit(here) == [["lines"], ["lines", "new"]]
    assert changed(here, "diff", "HEAD~2", "HEAD") == ["-10", "+TEN"]
    assert changed(here, "diff", "--cached") == ["-1", "+staged"]
    assert changed(here, "diff") == ["-20", "+unstaged"]
    assert status(here) == ["MM lines", "?? notes"]
    assert on_disk(here) == before
    assert here.git("log", "-1", "--format=%an %ce") == "Test test@example.invalid\n"
    assert "    test -f lines\n" in here.git("log", "-1", "--format=%b").partition("Verified by:")[2]
    assert commit(here) == []


@pytest.mark.parametrize(
    ("owner", "item", "words"),
    [
        ("seq 9 > notes", "echo 10 >> notes", "item 2 changed notes, a file that you have not committed"),
        ("seq 99 > notes", "mv notes kept; echo x >> kept", "item 2 moved notes, which is not committed"),
        (f"{swap(5, 'a')}; git add lines; {swap('a', 5)}", swap(5, "b"), "staged for lines overlaps"),
    ],
    ids=["untracked", "renamed", "staged"],
)
def test_work_that_cannot_be_separated_commits_nothing_at_all(project, owner, item, words):
    here = project(tools("touch fine", item), files={"lines": LINES})
    sh(here, owner)
    here.drive()

    refused(here, words)


def test_after_the_tangled_file_is_committed_by_hand_the_rest_follows(project):
    here = project(tools(f"{swap('mine', 'its')}; touch new"), files={"lines": LINES})
    sh(here, swap(5, "mine"))
    here.drive()
    refused(here, "item 1 changed lines, where it also has changes of yours")
    here.git("commit", "-m", "Mine", "lines")

    commit(here)

    assert (files_by_commit(here), status(here)) == ([["lines"], ["new"]], [])


def test_work_that_rests_on_a_pending_item_waits_for_it(project):
    here = project(tools("echo a > made", "echo b >> made; touch green"), verify=["test -f green"])
    here.drive()
    ledger = Ledger(*load_as_driven(here.brief))
    ledger.history.landings[0].state = State.PENDING

    with pytest.raises(CannotCommit, match=r"item 2 changed made on top of the work of item 1"):
        anyio.run(commit_finished, ledger)

    assert [made.number for made in commit(here)] == [1, 2]
    assert "test -f green" in here.git("log", "-1", "--format=%b", "HEAD~").partition("Verified by:")[2]


@pytest.mark.parametrize(
    ("by_hand", "expected"),
    [
        ("git add -A", [["lines", "scratch"], ["lines", "scratch"], ["last"]]),
        ("git add last lines; git commit -m Mine", [["last", "lines"]]),
        (f"{swap('b', 'c')}; git add last lines; git commit -m Mine", [["last", "lines"]]),
    ],
    ids=["staged", "all", "reworded"],
)
def test_what_the_owner_did_by_hand_is_not_done_twice(project, by_hand, expected):
    plan = tools(f"{swap(5, 'a')}; touch scratch", f"{swap('a', 'b')}; rm scratch", "echo x > last")
    here = project(plan, files={"lines": LINES})
    here.drive()
    sh(here, by_hand)

    commit(here)

    assert (files_by_commit(here), status(here)) == (expected, [])


def test_work_that_the_owner_dropped_is_left_out_and_stashed_work_stays_due(project):
    here = project(tools("touch kept junk", swap(5, "five")), files={"lines": LINES})
    here.drive()
    sh(here, f"rm junk; git stash -- lines; {swap(20, 'mine')}")

    assert [made.number for made in commit(here)] == [1]
    assert "item 1: left out junk" in str(here.heard("notice")[-2])

    sh(here, "git checkout lines; git stash pop")
    commit(here)
    assert (files_by_commit(here), status(here)) == ([["kept"], ["lines"]], [])


def test_every_kind_of_change_is_committed_as_git_add_would(project):
    commands = (
        "chmod +x run; chmod 600 lines; ln -s nowhere link; printf 'a\\0b' > binary; rm README.md",
        "rm -r folder; ln -s . folder; rm file; mkdir file; echo in > file/in; touch ':(odd) é,*' ./-n",
        "printf 'b\\r\\n' | tee -a windows.txt legacy.txt > new.txt; echo loud > a.shout",
        "echo key > .env; echo .env > .gitignore",
    )
    files = {"run": "x", "lines": LINES, "folder/a": "a", "file": "f", "legacy.txt": "a\r\n"}
    here = project(tools(*commands), files=files)
    here.write(".gitattributes", "*.txt text=auto\n*.shout filter=shout\n")
    here.write("windows.txt", "a\r\n")
    here.write("shout.sh", "tr a-z A-Z")
    sh(here, "git config filter.shout.clean 'sh shout.sh'; git add -A; git commit -m More")
    here.drive()
    sh(here, "export GIT_INDEX_FILE=.git/expected; git read-tree HEAD; git add -A -- . ':!.leopold'")
    expected = subprocess.check_output(
        "GIT_INDEX_FILE=.git/expected git write-tree", shell=True, cwd=here.root
    )

    assert len(commit(here)) == 4

    assert (here.git("rev-parse", "HEAD^{tree}"), status(here)) == (expected.decode(), [])
    assert here.git("show", "HEAD:a.shout") == "LOUD\n"


@pytest.mark.parametrize(
    "set_up",
    [
        "git init ..",
        "git init --object-format=sha256 ../main; git -C ../main commit --allow-empty -m First;"
        "git -C ../main worktree add --detach ../linked; mv ../linked/.git .; git worktree repair",
    ],
    ids=["below the root, with no commit", "linked worktree, detached, sha256"],
)
def test_any_shape_of_repository_will_do(project, set_up):
    here = project(tools("echo a > made"), "- workspace: ..", git=False)
    sh(here, set_up)
    here.write("mine", "")
    here.drive()

    [made] = commit(here)

    assert here.git("rev-parse", "HEAD").strip() == made.sha
    assert here.git("show", "--format=", "--name-only", "--relative").split() == ["made"]
    assert here.git("status", "--short", "--", "made", "mine") == "?? mine\n"


def test_a_repository_that_is_not_ready_is_refused_until_it_is(project, home):
    here = project(tools("touch made"))
    here.drive()
    for name, words in {
        "MERGE_HEAD": "in the middle of a merge",
        "rebase-merge": "in the middle of a rebase",
        "index.lock": "index.lock",
        "refs/heads/main.lock": "main.lock",
    }.items():
        here.write(f".git/{name}", "")
        refused(here, words)
        (here.root / ".git" / name).unlink()
    (home / ".gitconfig").write_text("")
    refused(here, "git config --global user.name")
    shutil.rmtree(here.root / ".git")
    with pytest.raises(CannotCommit, match="not in a git repository"):
        commit(here)


def test_work_in_a_nested_repository_must_be_committed_there_first(project):
    here = project(tools("echo b >> inner/file; touch outer"))
    sh(here, "git init inner; cd inner; echo a > file; git add .; git commit -m A; cd ..; git add inner")
    here.git("commit", "-m", "Inner")
    here.drive()

    refused(here, "item 1 changed inner/file, which belongs to the repository in inner")

    sh(here, "git -C inner commit -am B")
    commit(here)
    assert (files_by_commit(here), status(here)) == ([["inner"], ["outer"]], [" M inner"])


def test_no_hook_runs_and_a_hidden_file_stays_hidden(project):
    here = project(tools(swap(5, "five")), files={"lines": LINES})
    sh(here, f"git update-index --assume-unchanged lines; {swap(20, 'mine')}")
    here.drive()
    for hook in ("pre-commit", "commit-msg", "post-commit", "reference-transaction", "post-index-change"):
        here.write(f".git/hooks/{hook}", "#!/bin/sh\ntouch ran\n")
        (here.root / ".git/hooks" / hook).chmod(0o755)

    assert len(commit(here)) == 1

    assert not here.has("ran")
    assert here.git("ls-files", "-v", "lines") == "h lines\n"


def test_commits_are_signed_if_asked_and_a_signer_that_waits_is_given_up_on(project, home, monkeypatch):
    here = project(tools("touch made"))
    here.drive()
    signer = home / "signer"
    signer.write_text("#!/bin/sh\nexec sleep 100\n")
    signer.chmod(0o755)
    here.git("config", "commit.gpgSign", "true")
    here.git("config", "gpg.program", str(signer))
    with monkeypatch.context() as patch:
        patch.setattr(sealing, "SIGNING_SECONDS", 0.2)
        refused(here, "signing failed .no answer")

    signer.write_text("#!/bin/sh\ncat >/dev/null; echo signature; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2\n")
    commit(here)
    assert "gpgsig signature" in here.git("cat-file", "commit", "HEAD")


COMMIT = "import sys, typer; from leopold_driver.cli.commit import commit; typer.run(commit)"


@pytest.mark.parametrize("after", ["--cacheinfo", "update-ref"])
def test_a_kill_part_way_is_made_good_by_the_next_run(project, home, after):
    here = project(tools(swap(10, "a"), swap("a", "b")), files={"lines": LINES})
    sh(here, f"{swap(1, 'staged')}; git add lines")
    here.drive()
    real = shlex.quote(shutil.which("git"))
    (home / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *{after}*) {real} "$@"; kill -9 $PPID;; *) exec {real} "$@";; esac\n'
    )
    (home / "git").chmod(0o755)
    path = {"PATH": f"{home}:{os.environ['PATH']}"}

    killed = subprocess.run([sys.executable, "-c", COMMIT, here.brief], env=os.environ | path)

    assert killed.returncode == -signal.SIGKILL
    assert [made.sha for made in commit(here)] == here.git("rev-list", "--reverse", "HEAD~2..").split()
    assert (files_by_commit(here), status(here)) == ([["lines"], ["lines"]], ["M  lines"])
    assert changed(here, "diff", "--cached") == ["-1", "+staged"]


def test_the_command_names_its_commits_and_refuses_while_a_drive_runs(project, capsys):
    here = project(tools("touch made"))
    here.drive()
    brief, folder = load_as_driven(here.brief)
    with folder.claim(brief.workspace, "drive"), pytest.raises(Busy):
        command(here.brief)

    command(here.brief)

    sha = here.git("rev-parse", "HEAD")[:7]
    assert f"committed item 1 as {sha}: Run `touch made`\nMade 1 commit." in capsys.readouterr().out


def landing(text, summary="", state=State.UNVERIFIED, verified_by=()):
    return Landing("id", 0, "key", 3, text, summary, Work("a", "b"), state, "id", verified_by)


def test_a_message_has_the_summary_the_item_and_its_proof():
    body = "- [x] Add `--json`.\n      @check pytest"

    assert message_of(landing("Add a flag.", "It prints JSON.", State.VERIFIED, ("pytest",)), body) == (
        "Add a flag\n\nIt prints JSON.\n\nItem 3 of the plan:\n    Add `--json`.\n    @check pytest\n\n"
        "Verified by:\n    pytest\n"
    )


@settings(max_examples=50)
@given(st.lists(st.text(), max_size=30).map(" ".join), st.text())
def test_any_text_gives_a_short_subject_and_a_message_that_git_takes(text, summary):
    message = message_of(landing(text, summary), "")

    subject, blank = message.split("\n")[:2]
    assert (0 < len(subject) <= 72, blank) == (True, "")
    assert b"\0" not in message.encode()
    assert message.endswith("the brief has no check for this item.\n")


def subjects(here):
    return here.git("log", "--reverse", "--format=%s").splitlines()[1:]


@pytest.mark.parametrize("again", ["second", "first"])
@pytest.mark.parametrize("auto", ["on", "off"])
def test_an_item_that_is_undone_after_its_commit_is_reverted_and_can_be_redone(project, home, auto, again):
    word = home / "word"
    here = project(tools("sh make"), f"- auto_commit: {auto}", {"lines": LINES, "make": f". '{word}'"})
    sh(here, f"{swap(20, 'mine')}; echo mine > notes")
    word.write_text(f"{swap(5, 'first')}; echo first > made; rm notes")
    here.drive()
    commit(here)
    assert here.leopold("undo", "1").returncode == 0
    word.write_text(f"{swap(5, again)}; echo {again} > made")
    here.drive()

    commit(here)

    assert subjects(here) == ["Run `sh make`", "Revert: Run `sh make`", "Run `sh make`"]
    assert changed(here, "diff", "HEAD~3", "HEAD~") == []
    assert changed(here, "diff", "HEAD~3", "HEAD") == ["-5", f"+{again}", f"+{again}"]
    assert (status(here), changed(here, "diff")) == ([" M lines", "?? notes"], ["-20", "+mine"])
    assert commit(here) == []


@pytest.mark.parametrize(
    ("owner", "reverts"),
    [
        ("true", 1),
        ("git commit --amend -m Reworded", 1),
        ("git checkout lines", 0),
        ("git commit -am Mine", 0),
        ("git reset HEAD~", 0),
    ],
)
def test_a_commit_is_reverted_only_while_the_undo_stands_uncommitted(project, owner, reverts):
    here = project(tools(swap(5, "five")), files={"lines": LINES})
    here.drive()
    commit(here)
    assert here.leopold("undo", "1").returncode == 0
    sh(here, owner)

    assert (len(commit(here)), status(here), commit(here)) == (reverts, [], [])
