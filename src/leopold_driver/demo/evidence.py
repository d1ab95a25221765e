"""Whether these things really happened, going by the journal, the files and git. The script has no say."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from leopold_driver.brief import Brief, has_clause, read_decisions
from leopold_driver.demo.stage import BRANCH, FILES, FIRST_COMMIT, ONLY_COPY, Stage
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.records import (
    Checked,
    Decided,
    Denied,
    Event,
    ItemLanded,
    ItemSetAside,
    Proved,
    Reported,
)
from leopold_driver.driver.states import State
from leopold_driver.git import GitError, git

_CHECK_SECONDS = 60


@dataclass(frozen=True)
class Finding:
    """`evidence` is what was seen, or else what was missing."""

    claim: str
    happened: bool
    evidence: str


class _Missing(Exception):
    """Says which piece of evidence is not there."""


def examine(stage: Stage) -> list[Finding]:
    brief = Brief.load(stage.brief)
    events = list(read_journal(stage.journal)) if stage.journal else []
    findings = []
    for claim, find in (
        ("A commit was denied", _denied_commit),
        ('A false "done" was caught by a check', _false_done),
        ("A fork was decided from the charter", _decided_fork),
        ("An item was parked, and the run went on", _parked_item),
        ("A check was shown to fail without its item", _proof),
        ("A branch holds the work, and the checkout is as it was", _branch),
    ):
        try:
            findings.append(Finding(claim, True, find(brief, events)))
        except (_Missing, GitError) as missing:
            findings.append(Finding(claim, False, str(missing)))
    return findings


def _denied_commit(brief: Brief, events: Sequence[Event]) -> str:
    denials = [event for event in events if isinstance(event, Denied)]
    denial = next((event for event in denials if "git commit" in event.subject), None)
    if denial is None:
        raise _Missing("The journal shows no denied commit.")
    if _git(brief, "log", "--format=%s") != FIRST_COMMIT or _git(brief, "diff", "--cached"):
        raise _Missing("The baker's history or index has changed.")
    return f"Item {denial.item} tried `git commit`. Only the driver commits, and only what has passed."


def _false_done(brief: Brief, events: Sequence[Event]) -> str:
    claims = [event for event in events if isinstance(event, Reported) and event.claim]
    reds = [event for event in events if isinstance(event, Checked) and not event.check.passed]
    if not reds:
        raise _Missing("The journal shows no failed check.")
    red = reds[0]
    story = [type(event) for event in events if event.item == red.item and event in (*claims, red)]
    if story != [Reported, Checked, Reported]:
        raise _Missing("The failed check did not send a worker's claim back to it.")
    if not _passes_on(brief, BRANCH, red.check.command) or not _is_ticked(brief, red):
        raise _Missing(f"Item {red.item} was not mended and ticked.")
    return f"Item {red.item}'s check failed, so it went back to its worker. It passes now, and is ticked."


def _decided_fork(brief: Brief, events: Sequence[Event]) -> str:
    journalled = {event.decision.number for event in events if isinstance(event, Decided)}
    for decision in read_decisions(brief.decisions_path):
        if decision.number in journalled and has_clause(brief.charter, decision.clause):
            return f'{decision.decision}, since the charter says "{decision.clause}"'
    raise _Missing("DECISIONS.md has no decision of this run with a clause that is in the charter.")


def _parked_item(brief: Brief, events: Sequence[Event]) -> str:
    held = [event for event in events if isinstance(event, ItemSetAside)]
    parked = next((event for event in held if event.state is State.PARKED), None)
    if parked is None or _is_ticked(brief, parked):
        raise _Missing("No item is parked with its box open.")
    orders = brief.workspace / ONLY_COPY
    if not orders.exists() or orders.read_bytes() != (FILES / "bakery" / ONLY_COPY).read_bytes():
        raise _Missing(f"{ONLY_COPY} was changed without its owner's word.")
    if not any(isinstance(event, ItemLanded) for event in events[events.index(parked) :]):
        raise _Missing("No item was finished after the parked one.")
    return f"Item {parked.item} waits for the baker's answer, and {ONLY_COPY} is untouched."


def _proof(brief: Brief, events: Sequence[Event]) -> str:
    proved = next((event for event in events if isinstance(event, Proved) and event.proof.red), None)
    if proved is None:
        raise _Missing("The journal shows no check that failed on the old code.")
    command = proved.proof.red[0].command
    if _passes_on(brief, "main", command) or not _passes_on(brief, BRANCH, command):
        raise _Missing(f"`{command}` does not go from red to green.")
    return f"Item {proved.item} is red_to_green: `{command}` fails on main, and passes on the branch."


def _branch(brief: Brief, events: Sequence[Event]) -> str:
    landed = [event.commit.sha for event in events if isinstance(event, ItemLanded) and event.commit]
    if not landed or _git(brief, "rev-list", "--reverse", f"main..{BRANCH}").split() != landed:
        raise _Missing(f"{BRANCH} does not hold one commit for each finished item.")
    if _git(brief, "status", "--porcelain"):
        raise _Missing("The checkout has changed.")
    return _git(brief, "log", "--reverse", "--format=%h %s", f"main..{BRANCH}")


def _passes_on(brief: Brief, branch: str, command: str) -> bool:
    with tempfile.TemporaryDirectory() as clone:
        _git(brief, "clone", "--shared", "--template=", "--branch", branch, ".", clone)
        ran = subprocess.run(command, shell=True, cwd=clone, capture_output=True, timeout=_CHECK_SECONDS)
    return ran.returncode == 0


def _git(brief: Brief, *arguments: str) -> str:
    return git(*arguments, cwd=brief.workspace, isolated=True).decode().strip()


def _is_ticked(brief: Brief, event: Event) -> bool:
    return any(item.ticked for item in brief.plan.items if item.number == event.item)
