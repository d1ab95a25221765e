"""How a drive begins, after whatever the last one left, and how it ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from anyio import to_thread

from leopold_driver.driver.caps import Caps
from leopold_driver.driver.evidence.checks import run_checks, take_baseline
from leopold_driver.driver.journal.records import DriveEnded, DriveStarted, Notice, RunStarted
from leopold_driver.driver.landing import settle_pending
from leopold_driver.driver.notify import Notifier
from leopold_driver.driver.plan.kept_ticks import starts_over
from leopold_driver.driver.plan.live import LivePlan
from leopold_driver.driver.plan.originals import changes_to_brief, keep_originals
from leopold_driver.driver.report.derive import derive
from leopold_driver.driver.report.file import write_report
from leopold_driver.driver.report.markdown import as_markdown
from leopold_driver.driver.report.status import Status, starts_afresh, status_of
from leopold_driver.driver.roles.briefing import Briefing
from leopold_driver.driver.roles.budget import Budget
from leopold_driver.driver.roles.conversation import Conversations
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.places import Places
from leopold_driver.driver.workspace.recovery import recover
from leopold_driver.errors import LeopoldError, explain
from leopold_driver.session import find_login

_INTERRUPTED = Stop(StopReason.INTERRUPTED, "Interrupted, with all work kept. Drive again to go on.")


async def begin(ledger: Ledger, new_run: bool) -> Run:
    """Make good what a crash left half-done, then open this drive in the journal."""
    brief, history = ledger.brief, ledger.history
    rules = brief.guardrails
    login = await to_thread.run_sync(find_login, rules.login, brief.workspace)
    await recover(ledger)
    plan = LivePlan(ledger)
    drops_ticks = starts_over(brief, history, new_run=new_run)
    await plan.read_before_drive(starts_over=drops_ticks)
    places = await Places.open(ledger)
    unreported = []
    if history.workspace and history.stop_reason is None:
        unreported = list(changes_to_brief(ledger, "since the last drive began"))
    # With nothing to do, the finished run stays the one that status and report tell of.
    has_work = new_run or not history.workspace or not plan.all_ticked
    afresh = has_work and starts_afresh(brief, history, new_run)
    opening = None
    if afresh or not plan.all_ticked or history.has_unchecked_work:
        opening = await to_thread.run_sync(partial(places.destination.opening, plan.plan, new_run=afresh))
        unreported += await to_thread.run_sync(places.destination.notices)
    if afresh:
        ledger.record(RunStarted(str(brief.plan_path), str(brief.workspace), drops_ticks))
    if opening:
        await ledger.enact(opening)
    await places.prepare_commits()
    started = DriveStarted(
        lock=places.lock.summary,
        has_git=bool(places.lock.repositories),
        open=plan.unfinished_boxes(),
        budget_usd=rules.budget_usd,
        originals=keep_originals(ledger),
        finished=tuple(box.key for box in plan.plan.boxes if box.ticked),
        payer=login.words,
        is_billed=login.is_billed,
        budget_was_in_file="budget_usd" in rules.lines and not rules.budget_is_none,
        plan_format=brief.plan.format,
        checks=brief.added_checks,
        only=brief.only or (),
    )
    ledger.record(started)
    for notice in (*unreported, *brief.notices):
        ledger.notice(notice)
    conversations = Conversations(ledger, Budget(rules.budget(is_billed=login.is_billed), history), login)
    return Run(ledger, plan, places, conversations, Briefing(ledger, plan), Caps(rules))


async def retry_pending(run: Run) -> None:
    """Tick each pending item, if the owner has since made the checks pass."""
    ledger, places = run.ledger, run.places
    if not run.plan.pending:
        return
    verification = ledger.brief.guardrails.verification
    async with places.borrow() as place:
        tree = await places.refresh(place)
        await places.probe.try_verification(place, tree, verification)
        there = await places.second_place() if places.probe.blind else None
        checks = await run_checks(ledger, there or place, None, verification, ledger.history.red)
        places.probe.forget(check.command for check in checks if not check.passed)
        if all(check.passed for check in checks):
            await settle_pending(run, place, tree)
        await places.audit(place)
    await run.plan.refresh()


async def learn_checks(run: Run) -> None:
    """Before the first item: which verification commands are blind, and which are red already."""
    ledger, places = run.ledger, run.places
    if places.drafter:
        await places.destination.look()
        await places.drafter.try_hooks()
    verification = ledger.brief.guardrails.verification
    if not verification:
        return
    async with places.borrow() as place:
        tree = await places.refresh(place)
        await places.probe.try_verification(place, tree, verification)
        await take_baseline(
            ledger, place, [line for line in verification if line not in ledger.history.baseline]
        )
        places.probe.forget(ledger.history.red)
        await places.audit(place)


async def end(run: Run, notifier: Notifier) -> Status:
    ledger = run.ledger
    await run.conversations.pool.close()
    with _tolerated(run):
        await ledger.finish_step()
    with _tolerated(run):
        await run.places.wind_up()
    if run.places.drafter:
        with _tolerated(run):
            await run.places.drafter.close()
    stop = run.stop or _INTERRUPTED
    hurried = stop.reason in (StopReason.STOPPED, StopReason.INTERRUPTED)
    # Removing large copies takes time, and the next drive can do it.
    if not hurried and not ledger.history.running():
        await run.places.remove_copies(older_too=True)
    with _tolerated(run), suppress(Stop):
        await run.places.destination.require_ready()
    with _tolerated(run):
        await run.plan.refresh()
        await run.plan.restore_marks()
    with _tolerated(run):
        for notice in () if ledger.brief_is_elsewhere else changes_to_brief(ledger, "during the drive"):
            ledger.notice(notice)
    with _tolerated(run):
        leaves_items = bool(ledger.brief.only) and not run.plan.all_ticked
        ledger.record(DriveEnded(stop.reason, stop.detail, not ledger.has_plan, leaves_items))
    status = status_of(run.plan.plan, ledger.history, running=False)
    verification = ledger.brief.guardrails.verification
    status = replace(status, stop_reason=stop.reason, detail=stop.detail, verification=verification)
    with _tolerated(run):
        await to_thread.run_sync(_report, run, status)
    await notifier.close(status, patience=2 if hurried else 30)
    return status


@contextmanager
def _tolerated(run: Run) -> Iterator[None]:
    """What stopped the run, such as a full disk, may stop a step here too. The owner must still hear."""
    try:
        yield
    except Stop as stop:
        run.halt(stop)
    except (LeopoldError, OSError) as error:
        run.ledger.tell(Notice(f"While stopping: {explain(error)}"))


def _report(run: Run, status: Status) -> None:
    """`status` is the drive's own, which holds the reason for the stop even if the journal could not."""
    brief, folder, history = run.ledger.brief, run.ledger.folder, run.ledger.history
    report = derive(brief, folder, run.plan.plan, status, history)
    write_report(brief, folder, as_markdown(report), history)
