"""`leopold commit`. Where it does not matter how the work landed, the drive is in place, which is cheaper."""

import os
import shlex
import shutil
import signal
import subprocess
import sys

import anyio
import pytest
from fork_rig import run_forked

from leopold_driver.cli.commit import commit as command
from leopold_driver.driver.control.commits import CannotCommit, commit_finished
from leopold_driver.driver.journal.folder import Busy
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


def commit(here, **options):
    ledger = Ledger(*load_as_driven(here.brief), [here.events.append])
    return anyio.run(lambda: commit_finished(ledger, **options))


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


def refused(here, words, **options):
    before = here.git("rev-parse", "HEAD"), here.git("ls-files", "--stage"), on_disk(here)
    with pytest.raises(CannotCommit, match=words):
        commit(here, **options)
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
    assert "test -f lines" in here.git("log", "-1", "--format=%b")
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
    here.drive(in_place=True)

    refused(here, words)


def test_after_the_tangled_file_is_committed_by_hand_the_rest_follows(project):
    here = project(tools(f"{swap('mine', 'its')}; touch new"), files={"lines": LINES})
    sh(here, swap(5, "mine"))
    here.drive(in_place=True)
    refused(here, "item 1 changed lines, where it also has changes of yours")
    here.git("commit", "-m", "Mine", "lines")

    commit(here)

    assert (files_by_commit(here), status(here)) == ([["lines"], ["new"]], [])


def test_work_that_rests_on_a_pending_item_waits_for_it(project):
    here = project(tools("echo a > made", "echo b >> made; touch green"), verify=["test -f green"])
    here.drive(in_place=True)
    ledger = Ledger(*load_as_driven(here.brief))
    ledger.history.landings[0].state = State.PENDING

    with pytest.raises(CannotCommit, match=r"item 2 changed made on top of the work of item 1"):
        anyio.run(commit_finished, ledger)

    assert [made.number for made in commit(here)] == [1, 2]
    assert "test -f green" in here.git("log", "-1", "--format=%b", "HEAD~")


def test_what_the_owner_did_by_hand_is_not_done_twice(project):
    cases = {
        "git add -A": [["lines", "scratch"], ["lines", "scratch"], ["last"]],
        "git add last lines; git commit -m Mine": [["last", "lines"]],
        f"{swap('b', 'c')}; git add last lines; git commit -m Mine": [["last", "lines"]],
    }
    plan = tools(f"{swap(5, 'a')}; touch scratch", f"{swap('a', 'b')}; rm scratch", "echo x > last")
    here = project(plan, files={"lines": LINES})
    here.drive(in_place=True)

    for by_hand, expected in here.each_from_here(cases.items()):
        sh(here, by_hand)

        commit(here)

        assert (files_by_commit(here), status(here)) == (expected, []), by_hand


def test_work_that_the_owner_dropped_is_left_out_and_stashed_work_stays_due(project):
    here = project(tools("touch kept junk", swap(5, "five")), files={"lines": LINES})
    here.drive(in_place=True)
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
    here.drive(in_place=True)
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
    here.drive(in_place=True)
    for hook in ("pre-commit", "commit-msg", "post-commit", "reference-transaction", "post-index-change"):
        here.write(f".git/hooks/{hook}", "#!/bin/sh\ntouch ran\n")
        (here.root / ".git/hooks" / hook).chmod(0o755)

    assert len(commit(here)) == 1

    assert not here.has("ran")
    assert here.git("ls-files", "-v", "lines") == "h lines\n"


def test_commits_are_signed_if_asked_and_a_signer_that_waits_is_given_up_on(project, home, monkeypatch):
    here = project(tools("touch made"))
    here.drive(in_place=True)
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


def git_that(home, when, does):
    """An environment whose git runs `does` in place of a command that matches `when`."""
    real = shlex.quote(shutil.which("git"))
    (home / "git").write_text(
        f'#!/bin/sh\ngit() {{ {real} "$@"; }}\ncase "$*" in *{when}*) {does};; *) exec {real} "$@";; esac\n'
    )
    (home / "git").chmod(0o755)
    return os.environ | {"PATH": f"{home}:{os.environ['PATH']}"}


def state(here):
    folder = load_as_driven(here.brief)[1]
    files = [here.root / ".git/index", folder.journal, *folder.path.glob("committing.json")]
    return here.git("show-ref"), [file.read_bytes() for file in files], sorted(os.listdir(here.root / ".git"))


def test_a_kill_part_way_is_made_good_by_the_next_run(project, home, capsys):
    before_the_index = ("--refresh", 'git "$@"', 2)
    before_the_branch = ("update-ref", "true", 2)
    before_the_journal = ("update-ref", 'git "$@"', 0)
    here = project(tools(swap(10, "a"), swap("a", "b")), files={"lines": LINES})
    sh(here, f"{swap(1, 'staged')}; git add lines")
    here.drive(in_place=True)

    for when, first, left in here.each_from_here([before_the_index, before_the_branch, before_the_journal]):
        environment = git_that(home, when, f"{first}; kill -9 $PPID")

        killed = run_forked([sys.executable, "-c", COMMIT, here.brief], env=environment)

        assert killed.returncode == -signal.SIGKILL
        before = state(here)
        command(here.brief, dry_run=True)
        assert (capsys.readouterr().out.count("  M lines\n"), state(here)) == (left, before)
        assert [made.sha for made in commit(here)] == here.git("rev-list", "--reverse", "HEAD~2..").split()
        assert (files_by_commit(here), status(here)) == ([["lines"], ["lines"]], ["M  lines"])
        assert changed(here, "diff", "--cached") == ["-1", "+staged"]
        assert not list(here.root.glob(".git/leopold-*"))


def test_ctrl_c_leaves_everything_as_it_was_or_wholly_done(project, home):
    here = project(tools("printf 'a\\r\\n' > made"))
    here.git("config", "core.autocrlf", "input")
    here.drive(in_place=True)
    before = state(here)

    def interrupt(when, then):
        environment = git_that(home, when, f"kill -INT $PPID; {then}")
        return run_forked([sys.executable, "-c", COMMIT, here.brief], env=environment)

    assert (interrupt("--replace?-z?--stdin", "sleep 100").returncode, state(here)) == (130, before)
    assert (interrupt("--refresh", "sleep 100").returncode, state(here)) == (130, before)
    assert interrupt("update-ref", 'git "$@"').returncode == 130
    assert (files_by_commit(here), status(here), commit(here)) == ([["made"]], [], [])


def test_what_the_owner_stages_meanwhile_is_kept(project, home, monkeypatch):
    here = project(tools("echo its > made"))
    here.drive(in_place=True)

    async def stage_over_it(_parent, _tree, message):
        sh(here, "echo mine > made; git add made; echo its > made")
        return message

    with pytest.raises(CannotCommit, match="staged for made changed meanwhile"):
        commit(here, judge=stage_over_it)
    assert here.git("show", ":made") == "mine\n"

    sh(here, "git reset")
    once = 'git "$@"; unset GIT_INDEX_FILE; test -e mine || { touch mine; git add mine; }'
    monkeypatch.setenv("PATH", git_that(home, "--refresh", once)["PATH"])
    commit(here)
    assert (files_by_commit(here), status(here)) == ([["made"]], ["A  mine"])


def test_a_secret_is_refused_before_anything_is_stored_and_kept_out_of_messages(project, monkeypatch):
    token = "sk_live_4eC39HqLyjWDarjtT1zdp7dc"
    here = project(tools(f"touch one # {token}", f"echo {token} > two"))
    here.git("rm", "-qr", "--cached", ".leopold")
    here.git("commit", "-qm", "Leave the brief out")
    here.drive()
    monkeypatch.setenv("SHOP_TOKEN", token)
    objects = here.git("count-objects", "-v")

    refused(here, "two holds SHOP_TOKEN")

    assert here.git("count-objects", "-v") == objects
    assert here.leopold("undo", "2").returncode == 0
    assert [made.subject for made in commit(here)] == ["Run touch one # [redacted SHOP_TOKEN]"]


def test_the_owners_hooks_judge_each_commit_unless_they_are_skipped(project):
    here = project(tools("echo a > one", "echo TODO > two"))
    here.drive(in_place=True)
    here.write(".git/hooks/pre-commit", "#!/bin/sh\n! git diff --cached | grep TODO\n")
    (here.root / ".git/hooks/pre-commit").chmod(0o755)

    ran = here.leopold("commit")

    assert (ran.returncode, files_by_commit(here)) == (1, [])
    assert "+TODO" in ran.stderr
    assert here.leopold("commit", "--no-verify").returncode == 0
    assert files_by_commit(here) == [["one"], ["two"]]


def test_the_command_changes_nothing_in_a_dry_run_or_during_a_drive_and_names_its_commits(project, capsys):
    here = project(tools("touch made; rm README.md", "true", "echo a > made"))
    here.drive(in_place=True)
    before = state(here)

    command(here.brief, dry_run=True)

    shown = capsys.readouterr().out
    assert state(here) == before
    assert "  D README.md\n  A made\n\nitem 3\n" in shown
    assert "  M made\n\nWould make 2 commits." in shown
    brief, folder = load_as_driven(here.brief)
    with folder.claim(brief.workspace, "drive"), pytest.raises(Busy):
        command(here.brief)

    command(here.brief)

    assert all(line in shown for line in here.git("log", "-2", "--format=%B").splitlines())
    sha, subject = here.git("log", "-1", "--format=%H%n%s").splitlines()
    said = capsys.readouterr().out
    assert f"committed item 3 as {sha[:7]}: {subject}\nitem 2 has nothing to commit\nMade 2 commits." in said


def test_work_on_a_branch_is_left_alone(project, capsys):
    here = project(tools("touch made"), "- branch: leopold/night", verify=["false"])
    assert here.drive().items[0].state is State.PENDING

    command(here.brief)

    assert (
        capsys.readouterr().out == "There is nothing to do: each item is already a commit on leopold/night.\n"
    )
    assert files_by_commit(here) == []


@pytest.mark.parametrize(("auto", "again"), [("on", "second"), ("off", "first")])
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

    assert files_by_commit(here) == [["lines", "made"]] * 3
    assert changed(here, "diff", "HEAD~3", "HEAD~") == []
    assert changed(here, "diff", "HEAD~3", "HEAD") == ["-5", f"+{again}", f"+{again}"]
    assert (status(here), changed(here, "diff")) == ([" M lines", "?? notes"], ["-20", "+mine"])
    assert commit(here) == []


def test_a_commit_is_reverted_only_while_the_undo_stands_uncommitted(project):
    cases = {
        "true": 1,
        "git commit --amend -m Reworded": 1,
        "git checkout lines": 0,
        "git commit -am Mine": 0,
        "git reset HEAD~": 0,
    }
    here = project(tools(swap(5, "five")), files={"lines": LINES})
    here.drive(in_place=True)
    commit(here)
    assert here.leopold("undo", "1").returncode == 0

    for owner, reverts in here.each_from_here(cases.items()):
        sh(here, owner)

        assert (len(commit(here)), status(here), commit(here)) == (reverts, [], []), owner
