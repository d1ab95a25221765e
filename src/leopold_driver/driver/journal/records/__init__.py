"""Every step of a run, as a type. The journal keeps the records, and listeners hear of every event."""

from typing import Any

from msgspec import Struct, convert

from leopold_driver.driver.journal.records.attempts import (
    AttemptFailed,
    AttemptStarted,
    Checked,
    Flagged,
    Found,
    ItemRebased,
    ItemStarted,
    Proved,
    Reported,
    Reviewed,
    RoundStarted,
)
from leopold_driver.driver.journal.records.closing import FinalReviewed, NightChecked, SentBack
from leopold_driver.driver.journal.records.conversations import Denied, Spent, TurnEnded, TurnStarted, Waiting
from leopold_driver.driver.journal.records.decisions import (
    Answered,
    Committed,
    Decided,
    DecisionAccepted,
    FindingAccepted,
    ItemReopened,
    ItemRevised,
    RuleWorded,
)
from leopold_driver.driver.journal.records.endings import (
    Delivering,
    ItemLanded,
    ItemPaused,
    ItemReset,
    ItemSetAside,
    ItemVerified,
    RoundDropped,
    TakenBack,
)
from leopold_driver.driver.journal.records.event import Event, StateChange
from leopold_driver.driver.journal.records.runs import (
    Applied,
    Baseline,
    BoxesAdded,
    BoxesReopened,
    BoxesRestored,
    BranchStarted,
    CheckoutLeft,
    DriveEnded,
    DriveStarted,
    FilesMoved,
    GitChanged,
    Notice,
    ProjectMoved,
    RunStarted,
)

__all__ = [
    "Answered",
    "Applied",
    "AttemptFailed",
    "AttemptStarted",
    "Baseline",
    "BoxesAdded",
    "BoxesReopened",
    "BoxesRestored",
    "BranchStarted",
    "Checked",
    "CheckoutLeft",
    "Committed",
    "Decided",
    "DecisionAccepted",
    "Delivering",
    "Denied",
    "DriveEnded",
    "DriveStarted",
    "Event",
    "FilesMoved",
    "FinalReviewed",
    "FindingAccepted",
    "Flagged",
    "Found",
    "GitChanged",
    "ItemLanded",
    "ItemPaused",
    "ItemRebased",
    "ItemReopened",
    "ItemReset",
    "ItemRevised",
    "ItemSetAside",
    "ItemStarted",
    "ItemVerified",
    "NightChecked",
    "Notice",
    "ProjectMoved",
    "Proved",
    "Record",
    "Reported",
    "Reviewed",
    "RoundDropped",
    "RoundStarted",
    "RuleWorded",
    "RunStarted",
    "SentBack",
    "Spent",
    "StateChange",
    "TakenBack",
    "TurnEnded",
    "TurnStarted",
    "Waiting",
    "record_from",
]


Record = (
    RunStarted
    | ProjectMoved
    | BranchStarted
    | DriveStarted
    | DriveEnded
    | Notice
    | GitChanged
    | CheckoutLeft
    | Baseline
    | BoxesAdded
    | BoxesReopened
    | BoxesRestored
    | FilesMoved
    | Applied
    | ItemStarted
    | ItemRebased
    | AttemptStarted
    | AttemptFailed
    | Reported
    | Checked
    | Proved
    | Flagged
    | Reviewed
    | Found
    | Delivering
    | TakenBack
    | ItemLanded
    | RoundStarted
    | RoundDropped
    | ItemVerified
    | ItemSetAside
    | ItemPaused
    | ItemReset
    | SentBack
    | NightChecked
    | FinalReviewed
    | TurnStarted
    | TurnEnded
    | Spent
    | Denied
    | Waiting
    | Decided
    | Answered
    | ItemReopened
    | ItemRevised
    | RuleWorded
    | DecisionAccepted
    | FindingAccepted
    | Committed
)


class _Line(Struct):
    """msgspec works a union out afresh for each call, unless it is a struct's field."""

    record: Record


def record_from(fields: dict[str, Any]) -> Record:
    return convert({"record": fields}, _Line).record
