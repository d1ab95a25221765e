"""Whether an item's checks would have failed without it: they run on the old code, under its new tests."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import anyio
from anyio import to_thread

from leopold_driver.brief import Guardrails, Item
from leopold_driver.driver.evidence.checks import for_journal, run_twice_if_red
from leopold_driver.driver.evidence.verdict import Earned
from leopold_driver.driver.journal.records import Proved
from leopold_driver.driver.journal.values import Check, Proof, Work
from leopold_driver.driver.paths import is_test
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Place
from leopold_driver.text import listed

_TEST_SUPPORT = re.compile(r"(^|/)(conftest\.py|(jest|vitest)\.setup\.\w+)$")
# It is compiled only once a source file declares it.
_RUST_MODULE = re.compile(r"(^|/)src/.*\.rs$")
_REFACTORING = re.compile(r"\brefactor", re.IGNORECASE)
# The longest that an item which touches no test waits for its own checks to end on the old code.
GRACE_SECONDS = 5.0


@dataclass(frozen=True)
class Trial:
    """What there is to try for one item."""

    work: Work
    # The changed files that are tests or serve them. Empty if it adds or changes no test.
    tests: tuple[str, ...]
    # Whether it changes no code beside them, so that the old code is the new.
    only_tests: bool
    checks: tuple[Check, ...]

    @property
    def seconds(self) -> float:
        return sum(check.seconds for check in self.checks)


def plan_trial(item: Item, work: Work, changed: Mapping[str, str], sound: Sequence[Check]) -> Trial | None:
    """`changed` has each path's status. `sound` are the checks whose failure elsewhere would count."""
    tests = tuple(path for path, status in changed.items() if _can_be_laid_over(path, status))
    if not any(is_test(path) and changed[path] != "deleted" for path in tests):
        tests = ()
    own = [check for check in sound if check.command in item.checks]
    if not (changed and (sound if tests else own)):
        return None
    only_tests = len(tests) == len(changed)
    if only_tests and any(status == "added" for status in changed.values()):
        # A check that fails only for want of the new file would prove nothing.
        return Trial(work, tests, only_tests, ())
    return Trial(work, tests, only_tests, tuple(sound if tests and not only_tests else own))


def _can_be_laid_over(path: str, status: str) -> bool:
    if status == "added" and _RUST_MODULE.search(path):
        return False
    return is_test(path) or bool(_TEST_SUPPORT.search(path))


def weigh(trial: Trial, before: Sequence[Check]) -> Proof:
    red = tuple(check for check in before if not (check.passed or check.timed_out))
    commands = listed([f"`{check.command}`" for check in red])
    tests = listed(trial.tests)
    if red and trial.tests and not trial.only_tests:
        return Proof("red_to_green", f"With its tests ({tests}) on the old code, {commands} failed.", red)
    if red:
        return Proof("red_to_green", f"On the old code, {commands} failed.", red)
    if any(check.timed_out or check.flaky for check in before):
        return Proof(None, "On the old code, a check timed out or was flaky.")
    if trial.only_tests:
        return Proof("always_green", f"It changes only tests ({tests}), so the old code is the new.")
    if trial.tests:
        return Proof("always_green", f"Its tests ({tests}) pass on the old code too.")
    return Proof(None, "It changes no test file, and its own checks passed before it too.")


def is_owed_a_failure(item: Item, trial: Trial, *, refactoring: bool) -> bool:
    """No test could fail without a refactoring, or without a change that leaves the code alone."""
    return not (trial.only_tests or refactoring or _REFACTORING.search(item.text))


def may_need_proof(item: Item, rules: Guardrails) -> bool:
    return rules.proof != "off" and not rules.in_place and bool(item.checks or rules.verification)


async def trial_for(ledger: Ledger, item: Item, earned: Earned, blind: Collection[str]) -> Trial | None:
    rules = ledger.brief.guardrails
    if not may_need_proof(item, rules):
        return None
    work = Work(ledger.history.items[item.key].base, earned.tree)
    changes = await to_thread.run_sync(ledger.snapshots.changes, work.base, work.tree)
    changed = {change.path: str(change.status) for change in changes if not change.ignored}
    shared = set(rules.verification).difference(ledger.history.red)
    named = shared.union(item.checks).difference(blind)
    sound = [check for check in earned.checks if check.passed and not check.flaky and check.command in named]
    return plan_trial(item, work, changed, sound)


class Patience:
    """How long commands on the old code may go on: for ever, until the item waits for them alone."""

    def __init__(self) -> None:
        self._scope = anyio.CancelScope()
        self._is_waiting = False

    def begin_waiting(self) -> None:
        self._is_waiting = True
        self._scope.deadline = anyio.current_time() + GRACE_SECONDS

    def limit(self) -> anyio.CancelScope:
        if self._is_waiting:
            # The time to make a second copy is not counted: that is spent once in a drive.
            self.begin_waiting()
        return self._scope


async def prove(ledger: Ledger, place: Place, item: Item, trial: Trial, patience: Patience) -> Proof:
    if trial.checks:
        laid_over = () if trial.only_tests else trial.tests
        work = trial.work
        await place.show(await to_thread.run_sync(ledger.snapshots.overlay, work.base, work.tree, laid_over))
    proof = Proof(None, "It changes no test file, and its own checks were too slow to try on the old code.")
    with nullcontext() if trial.tests else patience.limit():
        proof = weigh(trial, await _run_on_old_code(ledger, place, item, trial))
    ledger.record(Proved(proof), item)
    return proof


async def _run_on_old_code(ledger: Ledger, place: Place, item: Item, trial: Trial) -> list[Check]:
    before = []
    for check in trial.checks:
        ran = await run_twice_if_red(ledger, place, check.command, item, "on the old code, for proof")
        before.append(for_journal(ran, place))
    return before
