"""Every chat turn and task report, kept for good and searchable. Each call blocks."""

from leopold_driver.leo.archive.recall import (
    around,
    last_exchanges,
    last_report,
    owner_said_since,
    reports_since,
)
from leopold_driver.leo.archive.removal import holding, remove
from leopold_driver.leo.archive.said import Said, Speaker
from leopold_driver.leo.archive.searching import Hit, search
from leopold_driver.leo.archive.store import keep

__all__ = [
    "Hit",
    "Said",
    "Speaker",
    "around",
    "holding",
    "keep",
    "last_exchanges",
    "last_report",
    "owner_said_since",
    "remove",
    "reports_since",
    "search",
]
