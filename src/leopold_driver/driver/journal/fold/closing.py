"""What the end of the night does to the history."""

from leopold_driver.driver.journal import records as r
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.journal.trail import Failure
from leopold_driver.driver.states import State


def check_night(history: History, record: r.NightChecked) -> None:
    history.outcomes = record.outcomes
    for outcome in record.outcomes:
        for item in history.items.values() if outcome.check.flaky else ():
            if item.number in outcome.items:
                item.trail.flaky[outcome.check.command] = ""


def send_back(history: History, item: Progress, record: r.SentBack) -> None:
    item.become(State.OPEN, record.why)
    item.feedback = record.feedback
    item.broken = record.broken
    item.trail.earlier_proof = item.trail.proof
    failed = tuple(outcome.check for outcome in history.outcomes if outcome.check.command in record.broken)
    item.trail.setbacks.append(Failure(record.why, failed))
    history.unearned.update(record.boxes)
    for landing in history.landings_of(record.key):
        landing.state = State.PENDING


def forget_ending(history: History) -> None:
    history.outcomes = ()
    history.final_review = None
