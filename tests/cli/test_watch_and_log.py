import io
import json
import stat
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from command_rig import run_here
from fork_rig import Forked
from rich.console import Console

from leopold_driver.brief import Decision
from leopold_driver.cli.live_view import watching
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.activity import Checking, Tool
from leopold_driver.driver.journal.activity_file import ActivityFile, read_activity
from leopold_driver.driver.journal.feed import Feed
from leopold_driver.driver.journal.file import Journal
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.values import Check, Work
from leopold_driver.driver.report.log import entries, of_items, of_run
from leopold_driver.driver.report.status import load_as_driven, read_status, status_of
from leopold_driver.driver.report.steps import Steps
from leopold_driver.driver.states import State, StopReason
from leopold_driver.driver.workspace.copy.layout import Layout
from leopold_driver.driver.workspace.in_progress import has_moved_on
from leopold_driver.driver.workspace.sources import snapshots_of
from rig import LEOPOLD, bash, cast, report, wait_for

SECRET = "sk-Zq8xW3nB7vK2mP9rT4yL6hD1"


def opening(brief):
    return [r.RunStarted(str(brief.plan_path), str(brief.workspace)), r.DriveStarted("", True, (), None, {})]


def about(item):
    return {"item": item.number, "key": item.key}


def started(item, base="base", **more):
    return r.ItemStarted(item.text, (), Work(base, base), **about(item), **more)


def journal_of(folder, *records):
    folder.path.mkdir(parents=True, exist_ok=True)
    journal = Journal(folder.journal)
    for record in records:
        journal.append(record)
    return journal


def files_under(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths}


def test_a_step_names_its_role_and_a_wait_lasts_until_that_items_next_step():
    one, two = {"item": 1, "key": "a"}, {"item": 2, "key": "b"}
    steps = Steps([r.TurnStarted("worker", None, **one), r.TurnStarted("judge", None, **one)])
    steps.take(Tool("Read", "x.py", **one))
    assert steps.latest["a"].words == "judge: Read x.py"
    steps.take(r.TurnEnded("judge", "answered", True, **one))
    steps.take(Tool("Bash", "make", **one))
    assert steps.latest["a"].words == "worker: Bash make"

    steps.take(r.Waiting(2e9, "limit", "the limit", **two))
    for other in (Checking("pytest", **one), r.Spent("worker", 1, **two), r.Notice("Hm.", **two)):
        steps.take(other)
    assert steps.waiting_until == 2e9
    steps.take(r.TurnStarted("worker", None, **two))
    assert steps.waiting_until is None
    steps.take(r.ItemSetAside(State.FAILED, "", "", "", **one))
    assert list(steps.latest) == ["b"]


def test_status_tells_of_a_wait_only_while_the_drive_lives(project):
    brief, folder = load_as_driven(project("- [ ] One\n", git=False).brief)
    item = brief.plan.items[0]
    journal_of(folder, *opening(brief), started(item), r.Waiting(2e9, "limit", "the limit", **about(item)))

    with folder.claim(None, "drive"):
        alive = read_status(brief, folder).as_json()
    killed = read_status(brief, folder).as_json()

    assert (alive["waiting_until"], alive["items"][0]["doing"][-9:]) == (2e9, "the limit")
    assert (killed["waiting_until"], killed["items"][0]["doing"]) == (None, None)


def test_the_board_shows_every_running_item_however_far_apart(project):
    brief, _ = load_as_driven(project("".join(f"- [ ] Job {n}\n" for n in range(1, 41)), git=False).brief)
    first, last = brief.plan.items[0], brief.plan.items[-1]
    past = [*opening(brief), started(first), started(last)]
    console = Console(file=io.StringIO(), force_terminal=True, width=100, _environ={"TERM": "xterm"})

    with watching(console, status_of(brief.plan, fold(past), running=True), past) as listen:
        listen(Tool("Bash", "make first", **about(first)))
        listen(Tool("Bash", "make last", **about(last)))

    assert "make first" in console.file.getvalue()
    assert "make last" in console.file.getvalue()


def test_a_small_terminal_keeps_the_running_item_and_the_spend(project):
    brief, _ = load_as_driven(project("".join(f"- [ ] Job {n}\n" for n in range(1, 10)), git=False).brief)
    last = brief.plan.items[-1]
    past = [*opening(brief), started(last)]
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, width=36, height=8, _environ={"TERM": "xterm"})

    with watching(console, status_of(brief.plan, fold(past), running=True), past) as listen:
        listen(Tool("Bash", "make the last", **about(last)))
        listen(r.Notice("Hm."))
        board = screen.getvalue().rpartition("Hm.\x1b[0m\n")[2]

    assert "make the last" in board
    assert "1 running, 8 open; $0.00" in board
    assert len(board.splitlines()) == 7


def test_the_board_counts_what_the_owner_reopens_or_adds_during_the_drive(project):
    brief, _ = load_as_driven(project("- [x] One\n", git=False).brief)
    past = opening(brief)
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, width=100, _environ={"TERM": "xterm"})
    decision = Decision(1, "Tabs", "One", 0, "owner", "", None, "", "Use tabs.", "", "", review=False)

    with watching(console, status_of(brief.plan, fold(past), running=True), past) as listen:
        listen(r.ItemRevised(decision, "", (), "", **about(brief.plan.items[0])))
        listen(r.FindingAccepted(1, "", True, item=2, key="new"))

    assert "2 open; $0.00" in screen.getvalue()


def test_the_activity_is_bounded_and_a_follower_misses_nothing_and_hears_nothing_twice(tmp_path):
    folder = StateFolder(tmp_path / "PLAN.md")
    journal = journal_of(folder, r.DriveStarted("", True, (), None, {}))
    file = ActivityFile(folder, most_bytes=300)
    file.hear(Tool("Read", "before"))
    heard = []

    with closing(Feed(folder)) as feed:
        for number in range(40):
            file.hear(Tool("Read", str(number)))
            if number % 3 == 0:
                heard += feed.news()
        with folder.journal.open("ab") as torn:
            torn.write(b'{"kind": "not')
        assert feed.news() == []
        journal.append(r.DriveEnded(StopReason.STOPPED, ""))
        assert [event.kind for event in feed.news()] == ["drive_ended"]
    with folder.activity.open("ab") as torn:
        torn.write(b'{"kind":"to')

    assert [event.kind for event in feed.past] == ["drive_started", "tool"]
    assert [event.subject for event in heard] == [str(number) for number in range(40)]
    kept = [event.subject for event in read_activity(folder)]
    assert 4 <= len(kept) <= 10
    assert kept[-1] == "39"


def test_the_log_ends_by_saying_that_the_drive_was_killed_only_if_it_was(project):
    here = project("- [ ] One\n", git=False)
    brief, folder = load_as_driven(here.brief)

    def last_line(*item):
        return run_here(["log", str(here.brief), *item], here.root, "").stdout.splitlines()[-1]

    journal = journal_of(folder, *opening(brief), started(brief.plan.items[0]))
    assert "ended (interrupted): The driver was killed." in last_line()
    assert "The driver was killed." in last_line("1")
    with folder.claim(None, "drive"):
        assert last_line().endswith("started: One")
    journal.append(r.DriveEnded(StopReason.FINISHED, "All done."))
    assert last_line().endswith("All done.")


def test_the_log_is_of_the_latest_run_but_an_items_is_of_all_and_under_its_present_number(project):
    brief, _ = load_as_driven(project("- [ ] New\n- [ ] Old\n", git=False).brief)
    old = {"item": 1, "key": brief.plan.items[1].key}
    records = [
        r.RunStarted("", "", time=1),
        r.Checked(Check("pytest", False, "exit 1", "it \x1b[2Jbroke"), time=3, **old),
        r.Spent("worker", 1, time=4, **old),
        r.Reviewed(False, ("No test.",), time=5, **old),
        r.RunStarted("", "", time=6),
    ]
    calls = [Tool("Edit", "a.py", time=2, **old)]

    told = list(entries(of_items(records, calls, [old["key"]]), brief.plan))

    assert [(entry.item, entry.text) for entry in told] == [
        (2, "Edit a.py"),
        (2, "check failed: pytest\n| it broke"),
        (2, "not approved:\n- No test."),
    ]
    assert of_run(records, calls) == records[-1:]


@pytest.mark.parametrize("in_place", [False, True])
def test_diff_shows_work_in_progress_and_leaves_the_run_as_it_is(project, in_place):
    here = project("- [ ] One\n", files={".gitignore": ".env\n"})
    (here.root / "link").symlink_to(here.root / "README.md")
    brief, folder = load_as_driven(here.brief)
    item, snapshots = brief.plan.items[0], snapshots_of(brief, folder)
    base, place, name = snapshots.take(), here.root, None
    if not in_place:
        layout = Layout.new(folder, brief.workspace, brief.workspace)
        layout.snapshots(brief, snapshots.store).restore(None, base)
        place, name = layout.workspace, layout.folder.name
        (place / "link").unlink()
        (place / "link").symlink_to(place / "README.md")
    turn = r.TurnStarted("worker", None, **about(item))
    journal_of(folder, *opening(brief), started(item, base, copy=name), turn)
    (place / "new.txt").write_text("half done\n")
    (place / ".env").write_text(f"KEY={SECRET}\n")
    before = files_under(folder.path, here.root)

    shown = here.leopold("diff", "1").stdout

    assert shown.startswith("# Item 1 (in progress): One\n")
    assert "+half done" in shown
    assert shown.count("diff --git") == 1
    assert files_under(folder.path, here.root) == before
    editing = folder.history().items[item.key]
    assert not has_moved_on(editing, editing)
    assert has_moved_on(editing, replace(editing, settled=base))


def test_a_drive_can_be_watched_to_its_end_and_its_tool_calls_are_kept_apart(project, model):
    here = project("- [ ] One\n", "- review: off", {".gitignore": ".env\n", ".env": f"API_KEY={SECRET}\n"})
    go = here.root.parent / "go"
    waits = f"echo made > one; : {SECRET}; until [ -e {here.outside('go')} ]; do sleep 0.05; done"
    model.script = cast({"One": [bash("git push"), bash(waits), report()]})
    folder = load_as_driven(here.brief)[1]

    with here.start() as drive, ExitStack() as at_last:
        at_last.callback(go.touch)
        wait_for(lambda: any("until" in event.words() for event in read_activity(folder)))
        assert here.status()["items"][0]["doing"].startswith("worker: Bash echo made")
        with Forked([LEOPOLD, "watch", here.brief], cwd=here.root) as watch:
            assert any("worker: Bash echo made" in line for line in iter(watch.stdout.readline, ""))
            go.touch()
            rest = watch.stdout.read()
            assert "1 unverified" in rest
            assert "applied" not in rest
            assert watch.wait() == 0
        assert drive.wait() == 0

    log = run_here(["log", "1", "--json"], here.root, "").stdout
    rows = [json.loads(line) for line in log.splitlines()]
    assert {tuple(row) for row in rows} == {("kind", "item", "time", "text")}
    assert {"tool", "denied", "item_landed"} <= {row["kind"] for row in rows}
    assert "[redacted API_KEY]" in log
    assert SECRET not in folder.activity.read_text()
    assert "echo made" not in folder.journal.read_text()
    assert stat.S_IMODE(folder.activity.stat().st_mode) == 0o600
