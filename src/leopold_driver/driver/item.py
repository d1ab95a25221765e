"""One item's life: snapshot, worker, checks, review, tick."""

from collections.abc import Sequence
from dataclasses import replace

import anyio

from leopold_driver.brief import Item
from leopold_driver.brief.skills import STUCK
from leopold_driver.driver import breaches, custody, jobs
from leopold_driver.driver.checks import (
    commands_for,
    earned_by,
    record_check,
    run_checks,
    run_one,
    verify_pending,
)
from leopold_driver.driver.endings import CUT_SHORT, Check, Claim, Earned, Held, Setback
from leopold_driver.driver.events import Kind
from leopold_driver.driver.goalposts import Flag, moved_goalposts
from leopold_driver.driver.progress import Work
from leopold_driver.driver.review import review
from leopold_driver.driver.run import Run
from leopold_driver.driver.schedule import is_last
from leopold_driver.driver.states import State
from leopold_driver.driver.worker import Worker, hire
from leopold_driver.gate import protected
from leopold_driver.prompts import render


class Life:
    def __init__(self, run: Run, item: Item) -> None:
        self._run = run
        self._item = item
        self._progress = run.history.items[item.key]
        # An item that names a red command as its own check has taken it on.
        self._excused = set(run.history.red) - set(item.checks)
        self._asked_for_green = False
        self._worked = False
        self._last_seen = ""
        self._skill_when_stuck: str | None = None

    async def live(self) -> State:
        run, item = self._run, self._item
        if item.human:
            await custody.hold(run, item, Held(State.PARKED, "This one is yours to do.", fork=item.text))
            return State.PARKED
        await custody.take_up(run, item)
        self._last_seen = self._progress.paused_at or ""
        ending = await (self._run_tool(item.tool) if item.tool else self._work())
        if isinstance(ending, Held):
            await self._audit()
            await custody.set_aside(run, item, ending)
        return ending.state

    async def _work(self) -> Earned | Held:
        run, item, progress = self._run, self._item, self._progress
        most = run.brief.guardrails.max_attempts
        why = "its attempts are used up"
        async with hire(run, item) as worker:
            while progress.failed_attempts < most:
                run.ledger.record(Kind.ATTEMPT_STARTED, item, attempt=progress.failed_attempts + 1, of=most)
                ending = await self._attempt(worker)
                if not isinstance(ending, Setback):
                    return ending
                why = ending.why
                run.ledger.record(Kind.ATTEMPT_FAILED, item, **vars(ending))
                retries = progress.failed_attempts < most and not ending.blameless
                if retries and (cap := run.caps.take_attempt()):
                    if item.key not in run.copies:
                        raise cap
                    # The other jobs have their attempts already, and may finish them.
                    return CUT_SHORT
        return Held(State.FAILED, why)

    async def _attempt(self, worker: Worker) -> Earned | Setback | Held:
        claim = await worker.attempt()
        if not isinstance(claim, Claim):
            return claim
        self._skill_when_stuck = worker.skills.get(STUCK)
        earned = await self._check(claim)
        if isinstance(earned, Earned) and earned.state is State.PENDING and self._may_ask_for_green():
            claim = await worker.try_also(render("turn_green", checks=earned.checks), claim)
            earned = await self._check(claim)
        if isinstance(earned, Setback):
            return earned
        return await self._review(earned) or await self._land(earned)

    async def _run_tool(self, command: str) -> Earned | Held:
        """A command gets one attempt: with no worker to mend anything, a second would only repeat it."""
        run, item = self._run, self._item
        if (left := self._progress.paused_at) != self._progress.base:
            message = "Its command starts again, without what its last run left."
            await run.ledger.enact(Kind.NOTICE, item, message=message, move=[left, self._progress.base])
        run.ledger.record(Kind.ATTEMPT_STARTED, item, attempt=1, of=1)
        ran = await run_one(run, item, command, run.brief.guardrails.item_timeout)
        record_check(run, Kind.CHECKED, item, ran)
        if not ran.passed:
            return Held(State.FAILED, _red([ran]))
        ending = await self._check(Claim("", "", ""), already=[ran])
        if isinstance(ending, Earned):
            await self._flag(ending.tree)
            ending = await self._land(ending)
        return ending if isinstance(ending, Earned) else Held(State.FAILED, ending.why)

    async def _check(self, claim: Claim, already: Sequence[Check] = ()) -> Earned | Setback:
        """What the claim earns if the reviewer approves."""
        run, item = self._run, self._item
        # What the checks themselves leave behind is no sign of work.
        self._worked |= claim.tree != self._last_seen
        checks = (*already, *await run_checks(run, item, commands_for(run, item)))
        self._excused -= {check.command for check in checks if check.passed}
        tree = self._last_seen = await run.snapshot_of(item) if checks else claim.tree
        if setback := await self._trespass(tree):
            return setback
        if state := earned_by(checks, self._excused):
            return Earned(state, _why(state, checks), tree, claim, checks)
        feedback = render("checks_failed", checks=checks, excused=self._excused, skill=self._skill_when_stuck)
        return Setback(_red(checks), feedback)

    async def _review(self, earned: Earned) -> Setback | None:
        run, base = self._run, self._progress.base
        flags = await self._flag(earned.tree)
        in_doubt = flags or self._progress.refused or not self._worked or earned.claim.tree == base
        if not (run.brief.guardrails.review or in_doubt):
            return None
        return await review(run, self._item, earned.claim, Work(base, earned.tree), earned.checks, flags)

    async def _land(self, earned: Earned) -> Earned | Setback:
        run, item = self._run, self._item
        async with run.holding_workspace():
            merged = await self._merge(earned) if item.key in run.copies else earned
            if isinstance(merged, Earned):
                await self._audit()
                await custody.land(run, item, merged)
                if merged.state is State.VERIFIED:
                    await verify_pending(run, just_passed=True)
            return merged

    async def _merge(self, earned: Earned) -> Earned | Setback:
        """Work from a copy earns its tick again, merged into the workspace itself."""
        run, item, copy = self._run, self._item, self._run.copies[self._item.key]
        self._excused &= run.history.red.keys()
        merged = await jobs.bring_in(run, item, earned.claim.tree)
        if isinstance(merged, Setback):
            return merged
        again = await self._check(replace(earned.claim, tree=merged))
        if isinstance(again, Earned):
            return again
        await jobs.take_back(run, item, copy, merged)
        return Setback(f"once merged, {again.why}", render("merged", feedback=again.feedback))

    async def _audit(self) -> None:
        async with self._run.holding_workspace():
            await breaches.audit(self._run)

    async def _trespass(self, tree: str) -> Setback | None:
        run, base, globs = self._run, self._progress.base, self._run.brief.guardrails.protect
        changes = await run.changes(base, tree) if globs else []
        paths = [change.path for change in changes if protected(globs, change.path)]
        if not paths:
            return None
        diff = await run.diff(base, tree, 20_000, paths)
        return Setback(f"it changed a protected path: {', '.join(paths)}", render("protected", diff=diff))

    async def _flag(self, tree: str) -> list[Flag]:
        run, work = self._run, Work(self._progress.base, tree)
        commands = commands_for(run, self._item)
        flags = await anyio.to_thread.run_sync(moved_goalposts, run.ledger.snapshots, work, commands)
        if flags:
            run.ledger.record(Kind.FLAGGED, self._item, flags=[vars(flag) for flag in flags])
        return flags

    def _may_ask_for_green(self) -> bool:
        run = self._run
        if (
            self._asked_for_green
            or not run.history.red
            or not is_last(self._item, run.plan.plan, run.plan.states)
        ):
            return False
        self._asked_for_green = True
        return True


def _red(checks: Sequence[Check]) -> str:
    return "; ".join(f"`{check.command}` failed ({check.result})" for check in checks if not check.passed)


def _why(state: State, checks: Sequence[Check]) -> str:
    if state is State.PENDING:
        return f"{_red(checks)}, as it has since before the run"
    return "the brief has no check for it" if state is State.UNVERIFIED else ""
