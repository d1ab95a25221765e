import os
import pty
import shlex
import shutil
import subprocess
from contextlib import suppress
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.journal.trail import Span
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.plan.decisions import unjudged
from leopold_driver.driver.report.derive import git_outcome, read_report
from leopold_driver.driver.report.file import current_report
from leopold_driver.driver.report.markdown import as_markdown, literal
from leopold_driver.driver.report.page import as_html
from leopold_driver.driver.report.status import load_as_driven
from leopold_driver.driver.report.wording import runs
from leopold_driver.driver.states import StopReason
from leopold_driver.driver.workspace.sources import snapshots_of
from leopold_driver.session.binary import claude_command
from rig import LEOPOLD, ask, bash, cast, heard_by, report, states, wait_for

HOSTILE = "<img src=x onerror=alert(1)> [a](//b) **c** \x1b]0;title\x07"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def now(here):
    return as_markdown(read_report(*load_as_driven(here.brief)))


def page_now(here):
    brief, folder = load_as_driven(here.brief)
    return Page(as_html(read_report(brief, folder), snapshots_of(brief, folder))).text


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([LEOPOLD, *arguments], stdout=theirs, env={**os.environ, "COLUMNS": "60"}):
        os.close(theirs)
        with suppress(OSError):
            while piece := os.read(ours, 65536):
                shown += piece
    os.close(ours)
    return shown.decode()


def test_a_night_is_reported_with_what_needs_the_owner_first(project, model, home, tmp_path):
    plan = "- [ ] parse\n- [ ] @tool `touch half; echo broken; false`\n- [ ] @human Sign\n- [ ] (after: 3) x"
    here = project(plan, files={"tests/test_a.py": "def test_a():\n    assert 1\n"})
    own = {"fork": "Which name?", "decision": HOSTILE, "why": "Short."}
    edits = bash("echo '<script>' > parser; echo '' > tests/test_a.py")
    steps = [ask(), bash("git commit -m mine"), edits, report(summary=HOSTILE, decisions=[own])]
    model.script = cast({"parse": steps})

    cost = here.drive().cost_usd

    written, brief = here.read(".leopold/REPORT.md"), shlex.quote(str(here.brief))
    session = heard_by(model, "worker")[0].headers["x-claude-code-session-id"]
    resume = f"cd {shlex.quote(str(here.root))} && {claude_command()} --resume {session}"
    in_order = [
        "# 1 ticked unverified, 1 failed, 1 question, 1 waiting, 1 decision to review;"
        f" ${cost:.2f}; git untouched\n",
        f"leopold diff {brief} 2\n",
        f'leopold answer {brief} 3 "…"\n',
        f'leopold overrule {brief} D2 "…"\n',
        "ticked unverified: the brief has no check for it",
        f"1 attempt; ${cost:.2f}; ",
        "2 files, +2 −2, in the workspace\n  - `parser` +1 −0\n",
        "**Review:** approved",
        "`tests/test_a.py` changes a test",
        "`Bash git commit -m mine`",
        "D1, by the judge: Which parser? (json / orjson) → json",
        resume,
        "1 file, +0 −0, set aside",
        "false` **failed** (exit 1)",
        "```\nbroken\n```",
        "**Item 4, waiting:**",
    ]
    places = [written.index(part) for part in in_order]
    assert (places[0], places) == (0, sorted(places))
    assert written.startswith(here.leopold("report").stdout)

    shown = on_a_terminal("report", str(here.brief))
    assert resume in shown
    assert "\x1b]0" not in shown
    assert "## " not in shown

    assert here.leopold("report", "--html", str(tmp_path / "night.html")).returncode == 0
    page = Page((tmp_path / "night.html").read_text())
    for rendered in (page, Page(MarkdownIt().render(written))):
        assert "<img src=x onerror=alert(1)> [a](//b) **c** �]0" in rendered.text
        assert not rendered.tags & {"img", "script", "link"}
        assert all(link.startswith("#") for link in rendered.links)
    assert all(part in page.text for part in ("Timeline", "Cost by item", "+<script>", resume))

    here.leopold("overrule", "D2", "Another")
    next(home.rglob(f"{session}.jsonl")).unlink()
    assert current_report(*load_as_driven(here.brief)) is None
    after = now(here)
    assert "to review" not in after
    assert "open: you reopened it" in after
    assert "--resume" not in after
    assert "no longer has the transcript of 1 conversation" in after


def test_a_report_that_is_not_leopolds_is_never_overwritten(project):
    here = project("- [ ] @tool true\n", git=False, guardrails="- workspace: ..")
    here.write(".leopold/REPORT.md", "My own.\n")
    assert "No run has started" in here.leopold("report").stderr

    said = here.drive_by_command().stdout

    elsewhere = StateFolder(here.brief / "PLAN.md").path / "REPORT.md"
    assert f"The report: {elsewhere}\n" in said
    assert "REPORT.md is yours" in said
    assert elsewhere.read_text().startswith("# 1 verified; $0.00; no git here\n")
    assert here.leopold("report", "--html", ".leopold/REPORT.md").returncode == 2
    (here.root / "mine.html").write_text("<p>mine")
    names = ("page.html", "page.html", "mine.html")
    assert [here.leopold("report", "--html", name).returncode for name in names] == [0, 0, 2]
    assert here.read("mine.html") == "<p>mine"
    assert here.read(".leopold/REPORT.md") == "My own.\n"


def test_an_undone_item_is_reported_as_undone_until_it_is_done_again(project):
    here = project("- [ ] @tool `echo a > a`\n")
    here.drive()
    here.leopold("undo", "1")

    assert "**Change:** undone\n- **Checks:** none since it was reopened" in now(here)
    page = page_now(here)
    assert "undone" in page
    assert "none ran" not in page
    here.drive()
    assert "undone" not in now(here).replace(str(here.root), "")


def test_each_stop_rewrites_the_report_for_the_whole_run(project):
    plan = "- [ ] @tool `echo a > a`\n- [ ] @human Sign\n"
    here = project(plan, "- auto_commit: on", verify=["test -f ready"])
    here.drive()
    assert here.read(".leopold/REPORT.md").startswith("# 1 pending, 1 question; $0.00; git untouched\n")
    assert "`test -f ready` was already failing" in here.read(".leopold/REPORT.md")

    here.write("ready", "")
    here.drive()

    written = here.read(".leopold/REPORT.md")
    assert written.startswith("# 1 verified, 1 question; $0.00; 1 commit by the driver\n")
    assert "in 2 drives" in written
    assert "`test -f ready` passed (exit 0)" in written
    assert f"1 file, +1 −0, committed as {here.git('rev-parse', 'HEAD')[:7]}" in written

    brief, folder = load_as_driven(here.brief)
    shutil.rmtree(folder.snapshots(brief.workspace))
    here.write(".leopold/PLAN.md", "- [ ] @human Sign\n")
    assert "verified: no longer in the plan" in now(here)
    assert "its snapshots are gone" in page_now(here)


def test_a_run_is_reported_while_it_goes_and_after_a_kill(project):
    here = project("- [ ] @tool `sleep 60`\n")
    with here.start() as driver:
        wait_for(lambda: states(here.status()) == ["running"])
        during = now(here)
        driver.kill()

    assert during.startswith("# 1 running; $0.00; git untouched so far\n")
    wait_for(lambda: "git not audited when the driver was killed" in now(here))
    assert "The run stopped early (interrupted)" in now(here)


def drive_started(at):
    return r.DriveStarted("hooks", True, ("k",), None, {}, time=at)


@pytest.mark.parametrize(
    ("later", "said"),
    [
        ([r.DriveEnded(StopReason.BREACH, ""), drive_started(1)], "git lock breached"),
        ([r.GitChanged("A tag was made.")], "git changed from outside the run"),
        ([r.Committed("item 1 is already committed", "id", "abc")], "git untouched"),
    ],
)
def test_git_is_untouched_only_if_nothing_in_the_run_touched_it(later, said):
    history = fold([drive_started(0), *later, r.DriveEnded(StopReason.FINISHED, "")])
    assert git_outcome(history, running=False) == said


def test_time_counts_only_while_a_drive_lives_and_a_killed_turn_stays_uncosted():
    history = fold(
        [
            drive_started(0),
            r.ItemStarted("one", (), Work("a", "a"), key="k", time=1),
            r.Waiting(100, "outage", "asleep", key="k", time=2),
            r.TurnStarted("worker", "s", key="k", time=10),
            r.Decided(unjudged(1, None, "owner", "Which?", "This.", ""), key="k", time=5000),
            drive_started(9000),
            r.ItemStarted("one", (), Work("a", "b"), key="k", time=9001),
            r.Waiting(20000, "limit", "limit", key="k", time=9002),
            r.DriveEnded(StopReason.STOPPED, "", time=9010),
        ]
    )

    trail = history.items["k"].trail
    assert [(drive.start, drive.end) for drive in history.drives] == [(0, 10), (9000, 9010)]
    assert trail.work == [Span(1, 10), Span(9001, 9010)]
    assert trail.waits == [Span(2, 10, "asleep"), Span(9002, 9010, "limit")]
    assert trail.uncosted_turns == 1


@given(st.lists(st.sampled_from([*"\\`*_[]()<>&#!|~-+=.: \n1a", "&lt;", "<b>", "```", "é"])).map("".join))
def test_any_text_reads_the_same_in_markdown(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    for opening in ("", "- ", "### "):
        page = Page(parser.render(opening + literal(text)))
        assert page.tags <= {"p", "code", *(["ul", "li", "h3"] if opening else [])}
        assert "".join(page.text.split()) == "".join("".join(run for run, _ in runs(text)).split())
