"""One round of a @repeat item: where its goal stands, a worker's attempts, and whether it is kept."""

from collections.abc import Awaitable, Callable

from leopold_driver.brief import Item
from leopold_driver.driver.endings import Held
from leopold_driver.driver.evidence.examination import Examination
from leopold_driver.driver.evidence.round import RoundExamination
from leopold_driver.driver.evidence.verdict import Earned
from leopold_driver.driver.journal.records import RoundDropped, RoundStarted
from leopold_driver.driver.journal.values import Round
from leopold_driver.driver.landing import hold
from leopold_driver.driver.plan.rounds import last_number, next_number, why_rounds_stop
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State
from leopold_driver.driver.workspace.place import Place, set_aside_record
from leopold_driver.text import one_line

# A fresh worker's attempts, up to a landing.
Attempts = Callable[[Run, Place, Item, Examination], Awaitable[Earned | Held]]


async def live_a_round(run: Run, item: Item, attempts: Attempts) -> State:
    """An item that is left open is picked again, for its next round."""
    progress = run.ledger.history.items[item.key]
    # A drive may have been killed between the last round and the stop, or the owner have lowered the limit.
    if not why_rounds_stop(item, progress):
        await _work_a_round(run, item, attempts)
        if progress.state is not State.OPEN:
            return progress.state
    if why := why_rounds_stop(item, progress):
        run.ledger.record(set_aside_record(item, Held(State.FAILED, why)), item)
    return progress.state


async def _work_a_round(run: Run, item: Item, attempts: Attempts) -> None:
    progress = run.ledger.history.items[item.key]
    async with run.places.borrow(item) as place:
        await run.places.take_up(place, item)
        examination = RoundExamination(run.ledger, place, item)
        goal = await examination.goal_at_start()
        run.ledger.record(RoundStarted(next_number(progress), last_number(item, progress), goal), item)
        ending = await attempts(run, place, item, examination)
        if isinstance(ending, Earned):
            run.caps.count_kept_round()
        elif ending.state is State.FAILED and not progress.broken:
            await _drop_round(run, place, item, ending.why)
        else:
            await hold(run, place, item, ending)


async def _drop_round(run: Run, place: Place, item: Item, why: str) -> None:
    """Its work can be read until the next round, whose worker starts without it."""
    progress = run.ledger.history.items[item.key]
    last = progress.trail.last
    if last.review and last.review.findings and not last.review.approved:
        why += f": {'; '.join(last.review.findings)}"
    dropped = Round(next_number(progress), last.summary, why=one_line(why, 400))
    await run.places.destination.require_ready()
    await hold(run, place, item, Held(State.OPEN, f"round {dropped.number} was not kept", spoiled=True))
    run.ledger.record(RoundDropped(dropped), item)
