"""A @repeat item's rounds: what one came to, when they stop, and what the agents are told. Pure."""

from collections.abc import Sequence

from leopold_driver.brief import Item
from leopold_driver.driver.journal.progress import Progress
from leopold_driver.driver.journal.values import Check, Goal, Round
from leopold_driver.driver.plan.goal_output import has_improved
from leopold_driver.prompts import render
from leopold_driver.text import counted, listed

# One round may well be spent on groundwork.
_MOST_FUTILE_ROUNDS = 2
_ROUNDS_TOLD = 15


def next_number(progress: Progress) -> int:
    return len(progress.rounds) + 1


def last_number(item: Item, progress: Progress) -> int:
    """A mend gets its round even past the limit."""
    return max(progress.earlier_rounds + (item.repeat or 0), next_number(progress))


def kept_round(progress: Progress, summary: str, after: Goal) -> Round:
    earlier = [*(one.goal for one in progress.rounds), progress.goal]
    why = ""
    if failing(after) and not has_improved(after, list(filter(None, earlier))):
        why = "the check's output was no better"
    return Round(next_number(progress), summary, after, why)


def failing(goal: Goal | None) -> list[str]:
    if goal is None:
        return []
    return [check.command for check in goal.checks if not check.passed]


def why_rounds_stop(item: Item, progress: Progress) -> str | None:
    """None if the item may have another round."""
    if item.repeat is None or progress.broken:
        return None
    counted_rounds = progress.rounds[progress.earlier_rounds :]
    futile = [one for one in counted_rounds[-_MOST_FUTILE_ROUNDS:] if one.why]
    if len(futile) == _MOST_FUTILE_ROUNDS:
        reasons = "; ".join(f"round {one.number}: {one.why}" for one in futile)
        cause = f"Rounds stopped helping ({reasons})"
    elif len(counted_rounds) >= item.repeat:
        cause = f"It has had its {counted(item.repeat, 'round')} (@repeat)"
    else:
        return None
    kept = sum(one.goal is not None for one in progress.rounds)
    return f"{cause}, and {_lack(progress)}. Kept: {kept} of {counted(len(progress.rounds), 'round')}."


def _lack(progress: Progress) -> str:
    commands = [f"`{command}`" for command in failing(progress.goal)]
    if commands:
        return f"{listed(commands)} still fails"
    if progress.revisions:
        return "your revision is not made"
    return "no round was accepted"


def round_for_worker(item: Item, progress: Progress) -> str:
    """Empty for an item that has no rounds."""
    return _told("round", item, progress, ())


def round_for_reviewer(item: Item, progress: Progress, checks: Sequence[Check]) -> str:
    """Empty for an item that has no rounds."""
    return _told("round_review", item, progress, [one for one in checks if one.command in item.checks])


def _told(prompt: str, item: Item, progress: Progress, after: Sequence[Check]) -> str:
    if item.repeat is None or progress.goal is None:
        return ""
    return render(
        prompt,
        number=next_number(progress),
        last=last_number(item, progress),
        rounds=progress.rounds[-_ROUNDS_TOLD:],
        before=progress.goal.checks,
        after=after,
    )
