"""How a drive begins, after whatever the last one left, and how it ends."""

from functools import partial

import anyio

from leopold_driver.brief import read_decisions
from leopold_driver.driver import custody
from leopold_driver.driver.caps import Caps
from leopold_driver.driver.events import Kind
from leopold_driver.driver.folder import state_root
from leopold_driver.driver.guard import Guard
from leopold_driver.driver.ledger import Ledger
from leopold_driver.driver.live_plan import LivePlan
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.status import starts_afresh
from leopold_driver.gate import Gate


async def begin(ledger: Ledger, new_run: bool) -> Run:
    """Make good what a crash left half-done, then open this drive in the journal."""
    brief, history = ledger.brief, ledger.history
    witness = ledger.folder.witness
    last_alive = witness.stat().st_mtime if witness.exists() else 0.0
    if history.workspace == brief.workspace:
        await ledger.finish_step()
    plan = LivePlan(ledger)
    await plan.refresh(distrust_ticks=history.stop_reason is None)
    run = await equip(ledger, plan)
    # With nothing to do, the finished run stays the one that status and report tell of.
    if starts_afresh(brief, history, new_run) and (new_run or not history.workspace or not plan.all_ticked):
        ledger.record(Kind.RUN_STARTED, workspace=str(brief.workspace))
    open_boxes = [box.key for box in plan.plan.boxes if not box.ticked]
    ledger.record(Kind.DRIVE_STARTED, lock=run.guard.summary, open=open_boxes)
    for notice in brief.notices:
        ledger.notice(notice)
    await custody.resume(run, last_alive)
    return run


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


async def end(run: Run) -> None:
    stop = run.stop or Stop(StopReason.INTERRUPTED, "Interrupted, with all work kept. Drive again to go on.")
    await run.ledger.finish_step()
    await custody.pause(run)
    if breach := await run.guard.audit():
        stop = custody.breached(run, breach)
    await run.plan.refresh()
    run.ledger.record(Kind.DRIVE_ENDED, reason=stop.reason, detail=stop.detail)
