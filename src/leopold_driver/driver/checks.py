"""Running the checks, and what their results earn."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict

from leopold_driver.brief import Item
from leopold_driver.driver.breaches import between_items
from leopold_driver.driver.custody import under_way
from leopold_driver.driver.endings import Check
from leopold_driver.driver.events import Kind
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State
from leopold_driver.gate import git_objection
from leopold_driver.processes import run_command
from leopold_driver.text import duration


def earned_by(checks: Sequence[Check], excused: Collection[str]) -> State | None:
    """The state that these results earn if the reviewer approves; None if they fail the attempt."""
    red = {check.command for check in checks if not check.passed}
    if red:
        return State.PENDING if red <= set(excused) else None
    return State.VERIFIED if checks else State.UNVERIFIED


def commands_for(run: Run, item: Item) -> list[str]:
    return list(dict.fromkeys((*item.checks, *run.brief.guardrails.verification)))


async def run_one(run: Run, item: Item | None, command: str, timeout: float) -> Check:
    run.ledger.tell(Kind.CHECKING, item, command=command)
    if objection := git_objection(run.gate, command):
        return Check(command, False, "not run, since git is locked", objection, 0.0)
    ran = await run_command(
        command, cwd=run.brief.workspace, timeout=timeout, confinement=run.confinement_of(item)
    )
    result = f"timed out after {duration(timeout)}" if ran.timed_out else f"exit {ran.exit_code}"
    return Check(command, ran.passed, result, ran.output, round(ran.seconds, 2))


def record_check(run: Run, kind: Kind, item: Item | None, check: Check) -> None:
    # A green command's output would only swell the journal.
    run.ledger.record(kind, item, **asdict(check) | ({"output": ""} if check.passed else {}))


async def run_checks(
    run: Run, item: Item | None, commands: Iterable[str], kind: Kind = Kind.CHECKED
) -> list[Check]:
    checks = []
    for command in commands:
        checks.append(await run_one(run, item, command, run.brief.guardrails.check_timeout))
        record_check(run, kind, item, checks[-1])
    return checks


async def take_baseline(run: Run) -> None:
    fresh = [command for command in run.brief.guardrails.verification if command not in run.history.baseline]
    if fresh:
        async with between_items(run):
            await run_checks(run, None, fresh, Kind.BASELINE)


async def verify_pending(run: Run, *, just_passed: bool) -> None:
    """Tick each pending item, if the verification commands and its own checks pass on the tree as it is."""
    states = run.plan.states
    pending = [item for item in run.plan.plan.items if states[item.key] is State.PENDING]
    # A half-done item's work is in the tree, and may yet be taken out.
    if pending and not under_way(run):
        async with between_items(run):
            await _verify(run, pending, just_passed)


async def _verify(run: Run, pending: Sequence[Item], just_passed: bool) -> None:
    shared = run.brief.guardrails.verification
    if not (just_passed or all(check.passed for check in await run_checks(run, None, shared))):
        return
    for item in pending:
        own = await run_checks(run, item, [command for command in item.checks if command not in shared])
        if all(check.passed for check in own):
            state = State.VERIFIED if own or shared else State.UNVERIFIED
            await run.ledger.enact(
                Kind.ITEM_VERIFIED, item, state=state, green=shared, tick=[item.key, *item.inner]
            )
        else:
            why = "its own checks no longer pass"
            run.ledger.record(Kind.NOTICE, item, state=State.OPEN, why=why, message=f"Reopened: {why}.")
    await run.plan.refresh()
