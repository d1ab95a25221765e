"""The report as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from leopold_driver.driver.journal.values import Check, Criterion
from leopold_driver.driver.report.ending import Ending, outcome_line
from leopold_driver.driver.report.values import Doubt, Entry, FileStat, Receipt, Report, Step
from leopold_driver.driver.report.wording import MOST_LISTED, diffstat, excerpt, failing, lost, runs
from leopold_driver.text import at_most, fenced, one_line, printable

# An underscore within a word is no markup, and a path reads better without the backslash.
_INLINE = re.compile(r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#$")
_OPENS_A_BLOCK = re.compile(r"^(\d*)([#>+=.)-])")


@dataclass(frozen=True)
class Command:
    """Kept apart from the prose, so that a terminal can print it unbroken for copying."""

    line: str


def as_markdown(report: Report) -> str:
    parts = (fenced(block.line, "sh") if isinstance(block, Command) else block for block in blocks(report))
    return "\n\n".join(parts) + "\n"


def blocks(report: Report) -> Iterator[str | Command]:
    yield f"# {report.headline}"
    if report.ending.unmet:
        yield "## Not met"
        yield _criteria(report.ending.unmet)
    yield from _steps(report.next_steps)
    yield "\n".join(_field(label, value) for label, value in report.facts)
    if report.needs:
        yield "## Needs you"
    for need in report.needs:
        yield f"### {literal(need.title)}"
        yield literal(need.why)
        if need.check:
            yield from _failure(need.check)
        yield from _steps(need.steps)
    if report.doubts:
        yield "## Decisions to review"
    for doubt in report.doubts:
        yield from _doubt(doubt)
    yield from _ending(report.ending)
    yield from _findings(report)
    if report.notices:
        yield "## Notices"
        yield "\n".join(f"- {literal(notice)}" for notice in report.notices)
    if report.receipts:
        yield "## Receipts"
    if len(report.receipts) > 1:
        yield "The weakest evidence comes first."
    for receipt in report.receipts:
        yield from _receipt(receipt)
    if report.not_begun:
        yield "## Not worked on"
        yield "\n".join(
            _field(f"Item {item.number}, {item.state}", item.text + (f" ({item.why})" if item.why else ""))
            for item in report.not_begun
        )


def literal(text: str) -> str:
    """Markdown that shows the text as it is, even at the start of a line."""
    return _OPENS_A_BLOCK.sub(r"\1\\\2", _inline(text))


def _inline(text: str) -> str:
    return "".join(code_span(run) if is_code else _INLINE.sub(r"\\\g<0>", run) for run, is_code in runs(text))


def code_span(text: str) -> str:
    line = one_line(text)
    ticks = "`" * max(len(run) + 1 for run in re.findall("`*", line))
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line or ' '}`"


def _field(label: str, value: str) -> str:
    return f"- **{label}:** {_inline(value)}"


def _list(label: str, entries: Sequence[str], about: str = "") -> Iterator[str]:
    if entries or about:
        yield _field(label, about).rstrip()
        yield from (f"  - {entry}" for entry in at_most(entries, MOST_LISTED))


def _entries(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        yield _field(entry.label, entry.text).rstrip()
        yield from (f"  - {literal(detail)}" for detail in entry.details)


def _criteria(criteria: Iterable[Criterion]) -> str:
    return "\n".join(f"- {literal(one.criterion)}\n  - {literal(one.evidence)}" for one in criteria)


def _failure(check: Check) -> Iterator[str]:
    if tests := failing(check.output):
        yield literal(f"Failing: {tests}")
    if output := excerpt(check.output):
        yield fenced(output)


def _ending(ending: Ending) -> Iterator[str]:
    if ending.outcomes:
        yield "## The final code"
        yield ending.held
    if ending.named:
        yield "\n".join(f"- {literal(outcome_line(outcome))}" for outcome in ending.named)
    for outcome in ending.tolerated:
        yield f"### {code_span(outcome.check.command)} does not hold up the run"
        yield literal(outcome.why)
        yield from _failure(outcome.check)
    if ending.review is None:
        return
    yield "## The final review"
    yield ending.verdict
    if ending.met:
        yield "Met:"
        yield _criteria(ending.met)


def _findings(report: Report) -> Iterator[str | Command]:
    if report.findings:
        yield "## Found along the way"
    for finding in report.findings:
        yield f"**{finding.name}:** {_inline(finding.text)}"
        yield literal(finding.remark)
        if finding.command:
            yield Command(printable(finding.command))
    if report.findings_left_out:
        yield report.findings_left_out


def _steps(steps: Iterable[Step]) -> Iterator[str | Command]:
    for step in steps:
        yield f"{literal(step.purpose)}:"
        yield Command(printable(step.command))


def _doubt(doubt: Doubt) -> Iterator[str | Command]:
    decision = doubt.decision
    fields = {
        "Item": decision.item,
        "Decided": decision.decision,
        "Why": decision.why,
        "In doubt": doubt.grounds,
        "To reverse": decision.reversal,
    }
    yield f"### D{decision.number}: {literal(decision.fork)}"
    yield "\n".join(_field(label, value) for label, value in fields.items() if value)
    yield from _steps(doubt.steps)


def _receipt(receipt: Receipt) -> Iterator[str | Command]:
    yield f"### Item {receipt.item.number}: {literal(receipt.item.text)}"
    yield "\n".join(_receipt_lines(receipt))
    for output in receipt.outputs:
        yield f"{literal(output.caption)}:"
        yield fenced(output.text)
    yield from _steps(receipt.conversations)
    if receipt.lost_conversations:
        yield lost(receipt.lost_conversations)


def _file_line(file: FileStat) -> str:
    return f"{code_span(file.path)} +{file.added} −{file.removed}" + (
        " (git ignores it)" if file.ignored else ""
    )


def _receipt_lines(receipt: Receipt) -> Iterator[str]:
    yield _field("Evidence", str(receipt.strength))
    yield from _entries(receipt.evidence)
    yield _field("State", receipt.standing)
    yield _field("Took", receipt.effort)
    if receipt.summary:
        yield _field("The worker said", receipt.summary)
    for change in receipt.changes:
        files = [_file_line(file) for file in change.files or ()]
        yield from _list("Change", files, diffstat(change))
    if not receipt.changes:
        yield _field("Change", receipt.no_change)
    yield _field("Checks", "" if receipt.checks else receipt.no_checks).rstrip()
    for check in receipt.checks:
        yield f"  - {code_span(check.command)} {'passed' if check.passed else '**failed**'} ({check.result})"
    yield from _list("Blind, so not counted", [code_span(command) for command in receipt.blind])
    yield from _entries(receipt.reviews)
    yield from _list("Flagged edits", [f"{code_span(path)} {literal(why)}" for path, why in receipt.flags])
    yield from _list("Denied", [f"{code_span(call)}: {literal(why)}" for call, why in receipt.denied])
    yield from _entries(receipt.setbacks)
    yield from _list("Decisions", [literal(decision) for decision in receipt.decisions])
