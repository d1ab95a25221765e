"""Running the checks: before the first item, on an item's work, and for the items that are pending."""

from collections.abc import Container, Iterable, Sequence

from anyio import to_thread
from msgspec.structs import replace

from leopold_driver.brief import Brief, Item
from leopold_driver.driver.journal.activity import Checking
from leopold_driver.driver.journal.records import Baseline, Checked, ItemReset, ItemVerified
from leopold_driver.driver.journal.values import Check
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Place
from leopold_driver.text import listed


def commands_for(item: Item, brief: Brief, broken: Sequence[str]) -> list[str]:
    """`broken` are those that it was sent back for. One that has since left the brief is no longer owed."""
    rules = brief.guardrails
    owed = list(broken)
    if owed:
        named = {*rules.final_checks, *(command for other in brief.plan.items for command in other.checks)}
        owed = [command for command in broken if command in named]
    return list(dict.fromkeys((*item.checks, *rules.verification, *owed)))


async def run_check(
    ledger: Ledger, place: Place, item: Item | None, command: str, timeout: float | None = None
) -> Check:
    ledger.tell(Checking(command), item)
    check = await place.run(command, timeout or ledger.brief.guardrails.check_timeout)
    ledger.record(Checked(for_journal(check, place)), item)
    return check


async def run_checks(
    ledger: Ledger,
    place: Place,
    item: Item | None,
    commands: Iterable[str],
    expected_red: Container[str] = (),
) -> list[Check]:
    """One that fails is run once more, unless it was expected to."""
    checks = []
    for command in commands:
        check = await run_check(ledger, place, item, command)
        if not check.passed and command not in expected_red:
            check = await _once_more(ledger, place, item, check)
            if check.flaky:
                ledger.record(Checked(for_journal(check, place)), item)
        checks.append(check)
    return checks


async def run_twice_if_red(
    ledger: Ledger, place: Place, command: str, item: Item | None = None, remark: str = ""
) -> Check:
    """The result is the caller's to record."""
    ledger.tell(Checking(f"{command} ({remark})" if remark else command), item)
    check = await place.run(command, ledger.brief.guardrails.check_timeout)
    if check.passed:
        return check
    return await _once_more(ledger, place, item, check)


async def _once_more(ledger: Ledger, place: Place, item: Item | None, failed: Check) -> Check:
    ledger.tell(Checking(f"{failed.command} (once more)"), item)
    again = await place.run(failed.command, ledger.brief.guardrails.check_timeout)
    if again.passed:
        return replace(again, flaky=True)
    return failed


async def take_baseline(ledger: Ledger, place: Place, commands: Iterable[str]) -> None:
    for command in commands:
        check = await run_twice_if_red(ledger, place, command)
        ledger.record(Baseline(for_journal(check, place)))
        if check.flaky:
            ledger.notice(f"`{command}` is flaky: before the first item it failed, and then passed.")


async def verify_pending(
    ledger: Ledger, place: Place, tree: str, pending: Sequence[Item], blind: Sequence[str]
) -> None:
    """The verification commands have just passed on `tree`. Tick each item whose own checks pass too.

    The passes of the `blind` ones count for nothing.
    """
    shared = ledger.brief.guardrails.verification
    for item in pending:
        if gone := await to_thread.run_sync(_work_taken_out, ledger, item, tree):
            why = f"its work on {listed(gone)} is no longer in the workspace"
            ledger.record(ItemReset(f"Reopened: {why}.", why), item)
            continue
        commands = [command for command in item.checks if command not in shared]
        own = await run_checks(ledger, place, item, commands)
        if all(check.passed for check in own):
            green = tuple(command for command in (*commands, *shared) if command not in blind)
            state = State.VERIFIED if green else State.UNVERIFIED
            await ledger.enact(ItemVerified(state, "", green=green, boxes=(item.key, *item.inner)), item)
        else:
            why = "its own checks no longer pass"
            ledger.record(ItemReset(f"Reopened: {why}.", why), item)


def _work_taken_out(ledger: Ledger, item: Item, tree: str) -> list[str]:
    """The files that are back as they were before the item, and not by a later item's doing."""

    def differing(base: str, other: str) -> set[str]:
        return {change.path for change in ledger.snapshots.changes(base, other) if not change.ignored}

    gone = set()
    for landing in ledger.history.landings_of(item.key)[-1:]:
        gone = differing(landing.work.base, landing.work.tree) - differing(landing.work.base, tree)
        for later in ledger.history.landings[landing.order + 1 :] if gone else ():
            gone -= differing(later.work.base, later.work.tree)
    return sorted(gone)


def for_journal(check: Check, place: Place) -> Check:
    # A green command's output would only swell the journal.
    if check.passed:
        return replace(check, output="")
    return replace(check, output=place.for_owner(check.output))
