"""What a run keeps of its plan: the format, the picked items, and ticks that the file has no place for."""

import pytest

from leopold_driver import Brief, UsageError
from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.report.status import as_resumed
from leopold_driver.driver.states import State, StopReason
from rig import Project, states

STEPS = """# Export

## Context

There is none yet.

## Implementation

### Step 1: Write rows

In rows.py.

### Step 2: Add the flag

In cli.py.

## Verification

Look at it.
"""
SECTIONS = "# Cache\n\n### Task 1: Count\n- [ ] count\n- [ ] test\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, **options):
        (tmp_path / "work.md").write_text(text)
        return Brief.load(tmp_path / "work.md", **options)

    return load


def run_of(brief, done, *more, reason=StopReason.FINISHED):
    items = brief.plan.items
    keys = tuple(item.key for item in items)
    landed = [
        r.ItemLanded(
            State.VERIFIED, "", i.key, i.text, i.fingerprint, Work("a", "b"), "", (), (i.key,), key=i.key
        )
        for i in items[:done]
    ]
    started = r.DriveStarted("", False, keys, None, {}, plan_format=brief.plan.format, only=brief.only or ())
    run = r.RunStarted(str(brief.plan_path), str(brief.workspace))
    return fold([run, started, *landed, r.DriveEnded(reason, ""), *more])


def ticks(brief, history, new_run=False):
    return [item.ticked for item in as_resumed(brief, history, new_run=new_run).plan.items]


def test_the_journal_keeps_ticks_until_an_item_is_undone_or_rewritten(load):
    brief = load(STEPS)
    assert ticks(brief, run_of(brief, 2)) == [True, True]
    key = brief.plan.items[0].key
    assert ticks(brief, run_of(brief, 2, r.ItemReopened((key,), key=key))) == [False, True]
    assert ticks(load(STEPS.replace("cli.py", "main.py")), run_of(brief, 2)) == [True, False]


def test_an_inserted_step_leaves_the_others_done(load):
    history = run_of(load(STEPS), 2)
    longer = STEPS.replace("### Step 2:", "### Step 2: Quote cells\n\n### Step 3:")
    assert ticks(load(longer), history) == [True, False, True]


def test_a_new_run_starts_over_only_when_all_is_done(load):
    brief = load(STEPS)
    assert ticks(brief, run_of(brief, 2), new_run=True) == [False, False]
    assert ticks(brief, run_of(brief, 1, reason=StopReason.BUDGET), new_run=True) == [True, False]


def test_kept_ticks_do_not_count_in_another_workspace(load, tmp_path):
    (tmp_path / "other").mkdir()
    assert ticks(load(STEPS, workspace="other"), run_of(load(STEPS), 2)) == [False, False]


def test_a_run_under_way_keeps_its_format(load):
    history = run_of(load(SECTIONS, plan_format="checklist"), 0, reason=StopReason.BUDGET)
    assert as_resumed(load(SECTIONS), history, new_run=False).plan.format == "checklist"
    assert as_resumed(load(SECTIONS), history, new_run=True).plan.format == "ralphex"
    with pytest.raises(UsageError, match="reads it as checklist"):
        as_resumed(load(SECTIONS, plan_format="ralphex"), history, new_run=False)


def test_picked_items_are_kept_until_they_are_done(load):
    picked = load(STEPS, only=1)
    stopped = run_of(picked, 0, reason=StopReason.BUDGET)
    assert as_resumed(load(STEPS), stopped, new_run=False).only == picked.only
    assert not as_resumed(load(STEPS, only="all"), stopped, new_run=False).only
    assert not as_resumed(load(STEPS), run_of(picked, 1), new_run=False).only


def test_only_finishes_its_items_and_the_run_goes_on_with_its_checks(tmp_path):
    plan = "- [ ] @tool touch a\n- [ ] (after: 1) @tool touch b\n- [ ] (after: 2) @tool touch c\n"
    project = Project(tmp_path / "project", plan, "- review: off")
    with pytest.raises(UsageError, match="--only 1,2,3"):
        project.drive(only="3")
    first = project.drive(only="1-2", check="test -e README.md")
    assert (first.stop_reason, states(first)) == ("finished", ["verified", "verified", "open"])
    assert "1 item left" in first.detail
    assert project.drive().verification == ("test -e README.md",)
    assert project.has("c")
    assert len(project.heard("run_started")) == 1
