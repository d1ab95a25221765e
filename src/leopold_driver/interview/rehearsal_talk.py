"""Putting a rehearsal's doubtful forks to the owner, and their answers into the charter."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from leopold_driver.driver.control.charter_rules import add_to_charter, charter_line
from leopold_driver.driver.roles.judge import Course
from leopold_driver.interview.rehearsal import Fork
from leopold_driver.person import Person, PersonLeft
from leopold_driver.text import fenced


async def settle_now(forks: Sequence[Fork], charter: Path, person: Person) -> list[Fork]:
    """The forks that the charter now settles. Those that would park are asked first."""
    doubtful = [fork for fork in forks if not (fork.judgement and fork.judgement.course is Course.DECIDE)]
    settled = []
    with suppress(PersonLeft):
        for fork in sorted(doubtful, key=lambda fork: not fork.parks):
            options = [(option.label, option.description) for option in fork.question.options]
            answer = await person.choose(
                f"Item {fork.item.number}: {fork.question.text} (Enter skips)", options
            )
            if not answer.strip():
                continue
            line = charter_line(fork.question.text, answer)
            person.tell(fenced(line))
            if await person.confirm("Add this to the charter?"):
                add_to_charter(charter, line)
                settled.append(fork)
    return settled
