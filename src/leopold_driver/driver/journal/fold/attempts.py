"""What the work on an item does to the history."""

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.journal.values import Check
from leopold_driver.driver.states import State


def start_item(history: History, item: Progress, record: r.ItemStarted) -> None:
    aside = history.aside.pop(record.key, None)
    if record.patch or (aside and aside.discarded):
        item.claim = None
    item.become(State.RUNNING)
    item.text = record.text or item.text
    item.checks = record.checks
    item.base = record.work.base
    item.settled = record.work.tree
    item.start = record.work.tree
    item.begun = record.work.tree != record.work.base
    item.patch = record.patch
    item.copy = record.copy
    item.landings_seen = len(history.landings)
    item.failed_attempts = 0
    item.needs = ()
    item.red = set(history.red)
    item.trail.begin(record.time)
    if not (item.broken or item.revisions):
        item.trail.earlier_proof = None
    history.checkout_left = None


def rebase(history: History, item: Progress, record: r.ItemRebased) -> None:
    item.base = record.work.base
    item.settled = record.work.tree
    item.landings_seen = len(history.landings)
    item.red.intersection_update(history.red)
    if record.dropped:
        item.dropped = record.dropped
        item.refused = True
        item.claim = None


def note_check(history: History, item: Progress, check: Check) -> None:
    trail = item.trail
    if check.flaky and (failure := trail.last.checks.get(check.command)):
        trail.flaky[check.command] = failure.output
    history.latest_checks[check.command] = check
    trail.last.checks[check.command] = check
    if check.passed:
        item.red.discard(check.command)


def start_turn(history: History, item: Progress, record: r.TurnStarted) -> None:
    history.uncosted_turns += 1
    item.trail.uncosted_turns += 1
    if record.role != "worker":
        return
    item.begun = True
    item.settled = None
    item.claim = None
    if record.session and record.session not in item.trail.sessions:
        item.trail.sessions.append(record.session)
