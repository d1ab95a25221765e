"""The parts of a receipt that say why: its proof, its reviews and its failures. Pure."""

from collections.abc import Iterable, Iterator

from leopold_driver.driver.journal.trail import Trail
from leopold_driver.driver.journal.values import Check
from leopold_driver.driver.report.status import ItemStatus
from leopold_driver.driver.report.values import Entry, Output
from leopold_driver.driver.report.wording import MOST_LISTED, excerpt, failing

SINCE_REOPENED = "none since it was reopened"


def evidence(item: ItemStatus, trail: Trail) -> Iterator[Entry]:
    if proof := trail.proof:
        red = [_naming_tests(f"Without the change, `{one.command}` failed", one.output) for one in proof.red]
        yield Entry("Proof", f"{proof.verdict or 'cannot tell'}: {proof.why}", tuple(red))
    if item.flaky:
        flaky = [_naming_tests(f"`{command}`", trail.flaky.get(command, "")) for command in item.flaky]
        yield Entry("Flaky", "failed, and then passed on the same code", tuple(flaky))


def reviews(trail: Trail) -> Iterator[Entry]:
    if trail.last.review and len(trail.reviews) == 1:
        yield Entry("Review", str(trail.last.review), trail.last.review.findings)
        return
    for place, review in enumerate(trail.reviews, start=1):
        yield Entry(f"Review {place}", str(review), review.findings)
    if trail.last.review:
        return
    if trail.reopened:
        yield Entry("Review", SINCE_REOPENED)
    elif trail.reviews:
        yield Entry("Review", "none of the last attempt")
    else:
        yield Entry("Review", "none")


def setbacks(trail: Trail) -> Iterator[Entry]:
    for place, failure in list(enumerate(trail.setbacks, start=1))[-MOST_LISTED:]:
        yield Entry(f"Failure {place}", failure.why, _failing_tests(failure.checks))
    tests = _failing_tests(_beyond_setbacks(trail))
    if tests:
        yield Entry("Failing tests", "", tests)


def outputs(trail: Trail) -> list[Output]:
    """What each failed check printed. Output that repeats itself is given once."""
    captioned = [
        (f"The output of `{check.command}` at failure {place}", check)
        for place, failure in enumerate(trail.setbacks, start=1)
        for check in failure.checks
    ]
    captioned += [(f"The output of `{check.command}`", check) for check in _beyond_setbacks(trail)]
    distinct: dict[tuple[str, str], Output] = {}
    for caption, check in captioned[-MOST_LISTED:]:
        if text := excerpt(check.output):
            distinct.setdefault((check.command, text), Output(caption, text))
    return list(distinct.values())


def _beyond_setbacks(trail: Trail) -> list[Check]:
    """Failures that sent nothing back to a worker: a @tool item's, and those of a pending one."""
    told = [check for failure in trail.setbacks[-1:] for check in failure.checks]
    return [check for check in trail.last.checks.values() if not check.passed and check not in told]


def _failing_tests(checks: Iterable[Check]) -> tuple[str, ...]:
    return tuple(filter(None, (failing(check.output) for check in checks)))


def _naming_tests(opening: str, output: str) -> str:
    return ": ".join(filter(None, (opening, failing(output))))
