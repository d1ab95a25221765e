"""How a drive begins, after whatever the last one left, and how it ends."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio

from leopold_driver.brief import read_decisions
from leopold_driver.driver import pauses
from leopold_driver.driver.breaches import breached
from leopold_driver.driver.caps import Caps
from leopold_driver.driver.events import Kind
from leopold_driver.driver.folder import state_root
from leopold_driver.driver.guard import Guard
from leopold_driver.driver.jobs import remove_copies, shelve_copies
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.live_plan import LivePlan
from leopold_driver.driver.notify import Notifier
from leopold_driver.driver.originals import changes_to_brief, keep_originals
from leopold_driver.driver.report import write_report
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.status import Status, starts_afresh, status_of
from leopold_driver.errors import LeopoldError
from leopold_driver.gate import Gate


async def begin(ledger: Ledger, new_run: bool, began: float) -> Run:
    """Make good what a crash left half-done, then open this drive in the journal."""
    brief, history = ledger.brief, ledger.history
    for path in brief.files:
        _sweep_drafts(path.resolve())
    if history.workspace == brief.workspace:
        await ledger.finish_step()
    plan = LivePlan(ledger)
    await plan.refresh(distrust_ticks=history.stop_reason is None)
    run = await equip(ledger, plan)
    run.began = began
    killed = history.workspace and history.stop_reason is None
    unreported = list(changes_to_brief(ledger, "since the last drive began")) if killed else []
    # With nothing to do, the finished run stays the one that status and report tell of.
    if starts_afresh(brief, history, new_run) and (new_run or not history.workspace or not plan.all_ticked):
        ledger.record(Kind.RUN_STARTED, plan=str(brief.plan_path), workspace=str(brief.workspace))
    open_boxes = [box.key for box in plan.plan.boxes if not box.ticked]
    ledger.record(
        Kind.DRIVE_STARTED,
        lock=run.guard.lock.summary,
        has_git=bool(run.guard.lock.repositories),
        open=open_boxes,
        budget_usd=brief.guardrails.budget_usd,
        originals=keep_originals(ledger),
    )
    for notice in (*unreported, *brief.notices):
        ledger.notice(notice)
    if run.jobs < brief.guardrails.jobs:
        ledger.notice("Several jobs need the lock's kernel layer, so this drive runs one item at a time.")
    pauses.keep_witness(run)
    return run


def _sweep_drafts(path: Path) -> None:
    """A kill in the middle of `replace_file` leaves its draft among the owner's files."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.leopold-draft"):
        draft.unlink(missing_ok=True)


async def equip(ledger: Ledger, plan: LivePlan) -> Run:
    brief, rules = ledger.brief, ledger.brief.guardrails
    locked = (*brief.files, state_root())
    gate = partial(
        Gate, brief.workspace, protect=rules.protect, allow=rules.allow, deny=rules.deny, locked=locked
    )
    journalled = {decision.number for decision in ledger.history.decisions}
    return Run(
        ledger,
        plan,
        Caps.of(brief),
        gate=await anyio.to_thread.run_sync(gate),
        guard=await anyio.to_thread.run_sync(Guard, ledger),
        auto_commit=rules.auto_commit or brief.allow_git_path.exists(),
        inherited_decisions=tuple(
            past for past in read_decisions(brief.decisions_path) if past.number not in journalled
        ),
    )


async def end(run: Run, notifier: Notifier) -> Status:
    stop = run.stop or Stop(StopReason.INTERRUPTED, "Interrupted, with all work kept. Drive again to go on.")
    await run.seats.close()
    with _tolerated(run):
        await run.ledger.finish_step()
    with _tolerated(run):
        await pauses.pause(run)
    hurried = stop.reason in (StopReason.STOPPED, StopReason.INTERRUPTED)
    with _tolerated(run):
        # Removing large copies takes time, and the next drive can do it.
        await (shelve_copies(run) if hurried else remove_copies(run))
    with _tolerated(run):
        if breach := await run.guard.audit():
            stop = await breached(run, breach)
    with _tolerated(run):
        for notice in changes_to_brief(run.ledger, "during the drive"):
            run.ledger.notice(notice)
    with _tolerated(run):
        await run.plan.refresh()
    with _tolerated(run):
        run.ledger.record(Kind.DRIVE_ENDED, reason=stop.reason, detail=stop.detail)
    status = status_of(run.plan.plan, run.history, running=False)
    status = replace(status, stop_reason=stop.reason, detail=stop.detail)
    with _tolerated(run):
        await anyio.to_thread.run_sync(write_report, run.brief, run.plan.plan, status)
    await notifier.close(run, status, patience=2 if hurried else 30)
    return status


@contextmanager
def _tolerated(run: Run) -> Iterator[None]:
    """What stopped the run, such as a full disk, may stop a step here too. The owner must still hear."""
    try:
        yield
    except (LeopoldError, OSError) as error:
        run.ledger.tell(Kind.NOTICE, message=f"While stopping: {error}")
