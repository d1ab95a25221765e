"""Changing a task, from a chat or a terminal: `propose` says what would change, and `carry_out` does that."""

from leopold_driver.leo.task_changes.proposal import Proposal, carry_out, propose
from leopold_driver.leo.task_changes.request import NEXT, Request

__all__ = ["NEXT", "Proposal", "Request", "carry_out", "propose"]
