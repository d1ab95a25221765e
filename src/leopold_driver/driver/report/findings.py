"""The findings as the owner is shown them."""

from collections.abc import Iterator
from dataclasses import dataclass

from leopold_driver.brief import Brief, Plan
from leopold_driver.brief.plan import CHECKLIST
from leopold_driver.driver.journal.history import History
from leopold_driver.text import counted, listed

_MOST_SOURCES = 3


@dataclass(frozen=True)
class ShownFinding:
    name: str
    text: str
    # Who noticed it, and what has become of it.
    remark: str
    is_open: bool
    # What adds it to the plan. Empty if it is there, or if the plan is another tool's.
    command: str


def findings_of(brief: Brief, plan: Plan, history: History) -> Iterator[ShownFinding]:
    for finding in history.findings.listed():
        remark = f"From {listed(finding.sources, _MOST_SOURCES)}."
        command = ""
        if item := plan.find(finding.key):
            remark += f" It is now item {item.number}."
        elif finding.key:
            remark += " You accepted it."
        elif plan.format == CHECKLIST:
            command = brief.command("accept", finding.name)
        yield ShownFinding(finding.name, finding.text, remark, not finding.key, command)


def left_out(history: History) -> str:
    number = len(history.findings.left_out)
    if not number:
        return ""
    return f"The list was full for {counted(number, 'more finding')}, which `leopold log` has."
