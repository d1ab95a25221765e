"""What two readings of the plan say about the edits between them. Pure."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from leopold_driver.brief import Item, Plan


def unearned_ticks(before: Plan, after: Plan, unearned: set[str]) -> list[Item]:
    """Boxes that someone else has ticked, one that was reworded in the same stroke among them."""
    gone = unearned - {box.key for box in after.boxes}
    known = {box.key for box in before.boxes}
    vacated = {box.number for box in before.boxes if box.key in gone}
    return [
        box
        for box in after.boxes
        if box.ticked
        and not box.human
        and (box.key in unearned or (box.key not in known and box.number in vacated))
    ]


def shuffled_twins(before: Plan, after: Plan, unearned: set[str]) -> str | None:
    """The text of boxes that are told apart only by their order, if that order is no longer what it was."""

    def twins(plan: Plan, is_open: Callable[[Item], bool]) -> dict[str, list[object]]:
        found: dict[str, list[object]] = defaultdict(list)
        for box in plan.boxes:
            found[box.key_text or box.text].append(
                (box.headings, box.body.partition("\n")[2].lower(), is_open(box))
            )
        return found

    if [box.key for box in before.boxes] == [box.key for box in after.boxes]:
        return None
    old, new = twins(before, lambda box: box.key in unearned), twins(after, lambda box: not box.ticked)
    for text, were in old.items():
        are = new.get(text, [])
        if len(were) != len(are) and any(was != now for was, now in zip(were, are, strict=False)):
            return text
    return None


def with_terms(box: Item, first_seen: Item, at_start: Item | None) -> Item:
    """The box with the checks that it had when the drive began too, and with `after` as it first was.

    An insertion shifts the numbers in `after`, so later readings of it may name other boxes.
    """
    earlier = at_start.checks if at_start else ()
    checks = tuple(dict.fromkeys((*box.checks, *earlier)))
    if (checks, first_seen.after) == (box.checks, box.after):
        return box
    return replace(box, checks=checks, after=first_seen.after)
