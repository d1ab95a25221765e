"""The loop."""

from collections.abc import Awaitable, Callable

import anyio

from leopold_driver.brief import Brief, read_decisions
from leopold_driver.driver import custody
from leopold_driver.driver.caps import Caps
from leopold_driver.driver.checks import take_baseline, verify_pending
from leopold_driver.driver.events import Kind, Listener
from leopold_driver.driver.folder import StateFolder, state_root
from leopold_driver.driver.item import Life
from leopold_driver.driver.ledger import Ledger, log
from leopold_driver.driver.live_plan import LivePlan
from leopold_driver.driver.run import Run
from leopold_driver.driver.schedule import next_item
from leopold_driver.driver.states import TICKED, State, Stop, StopReason
from leopold_driver.driver.status import Status, starts_afresh, status_of
from leopold_driver.driver.watch import glance, watch
from leopold_driver.errors import LeopoldError
from leopold_driver.gate import Gate
from leopold_driver.gate.environment import SHELL_ENVIRONMENT
from leopold_driver.processes import Confinement

# Keeps the TypeScript Leopold's global hooks, if installed, from taking our sessions over.
_AGENT_ENVIRONMENT = {**SHELL_ENVIRONMENT, "LEOPOLD_SDK_WORKER": "1"}


async def drive(brief: Brief, *, on_event: Listener | None = None, new_run: bool = False) -> Status:
    """Work through the brief's plan, and say how far it came and why it stopped.

    The last run is resumed unless it finished or `new_run` is given. Cancelling stops the run with its work
    kept. `on_event` is called on the event loop; its errors are logged and never stop the run.
    """
    with StateFolder(brief.plan_path).claim(brief.workspace, "drive"):
        run = await _begin(Ledger(brief, [on_event] if on_event else []), new_run)
        try:
            with run.scope:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(_until_stopped, run, watch)
                    await _until_stopped(run, _work_through_plan)
        finally:
            with anyio.CancelScope(shield=True):
                await _end(run)
        return status_of(run.plan.plan, run.history, running=False)


async def _work_through_plan(run: Run) -> None:
    await verify_pending(run, just_passed=False)
    while item := next_item(run.plan.plan, run.plan.states):
        glance(run)
        run.caps.check_before_attempt(run.history.cost_usd)
        await take_baseline(run)
        state = await Life(run, item).live()
        await run.plan.refresh()
        if state is State.FAILED:
            run.caps.failures_in_a_row += 1
        elif state not in (State.PARKED, State.WAITING):
            run.caps.failures_in_a_row = 0
        if state is State.PARKED and run.brief.guardrails.on_escalation == "stop":
            raise Stop(StopReason.NEEDS_OWNER, f"Item {item.number} needs you, and on_escalation is stop.")
    if _all_ticked(run):
        raise Stop(StopReason.FINISHED, "Every box is ticked.")
    raise Stop(StopReason.NEEDS_OWNER, "All that could be done without you is done.")


async def _until_stopped(run: Run, job: Callable[[Run], Awaitable[None]]) -> None:
    try:
        await job(run)
    except Stop as stop:
        run.halt(stop)
    except (LeopoldError, OSError) as error:
        run.halt(Stop(StopReason.ERROR, f"{error}\nOnce that is mended, drive again to go on."))
    except Exception as error:
        log.exception("The driver failed")
        run.halt(Stop(StopReason.ERROR, f"A fault in Leopold: {error!r}. Your work is kept."))


async def _begin(ledger: Ledger, new_run: bool) -> Run:
    """Make good what a crash left half-done, then open this drive in the journal."""
    brief, history = ledger.brief, ledger.history
    witness = ledger.folder.witness
    last_alive = witness.stat().st_mtime if witness.exists() else 0.0
    if history.workspace == brief.workspace:
        await ledger.finish_step()
    plan = LivePlan(ledger)
    await plan.refresh(distrust_ticks=history.stop_reason is None)
    run = _equip(ledger, plan)
    if starts_afresh(brief, history, new_run) and (new_run or not history.workspace or not _all_ticked(run)):
        ledger.record(Kind.RUN_STARTED, workspace=str(brief.workspace))
    open_boxes = [box.key for box in plan.plan.boxes if not box.ticked]
    ledger.record(Kind.DRIVE_STARTED, workspace=str(brief.workspace), open=open_boxes)
    for notice in brief.notices:
        ledger.notice(notice)
    await custody.resume(run, last_alive)
    return run


def _equip(ledger: Ledger, plan: LivePlan) -> Run:
    brief, guardrails = ledger.brief, ledger.brief.guardrails
    gate = Gate(
        brief.workspace,
        protect=guardrails.protect,
        allow=guardrails.allow,
        deny=guardrails.deny,
        locked=(*brief.files, state_root()),
    )
    confinement = Confinement(env=_AGENT_ENVIRONMENT, witness=ledger.folder.witness)
    journalled = {decision.number for decision in ledger.history.decisions}
    inherited = tuple(past for past in read_decisions(brief.decisions_path) if past.number not in journalled)
    return Run(ledger, plan, Caps.of(brief), gate, confinement, inherited)


async def _end(run: Run) -> None:
    stop = run.stop or Stop(StopReason.INTERRUPTED, "Interrupted, with all work kept. Drive again to go on.")
    await run.ledger.finish_step()
    await custody.pause(run)
    await run.plan.refresh()
    run.ledger.record(Kind.DRIVE_ENDED, reason=stop.reason, detail=stop.detail)


def _all_ticked(run: Run) -> bool:
    return TICKED.issuperset(run.plan.states.values())
