"""The brief's files as typed values; ticking; the decision log."""

from .charter import has_clause
from .decisions import Decision, append_decision, last_decision_number, read_decisions
from .folder import Brief, locate_plan
from .guardrails import Guardrails
from .guardrails_parser import parse_guardrails
from .keys import KEYS, Key
from .plan import Item, Plan, parse_plan, read_plan, set_boxes

__all__ = [
    "KEYS",
    "Brief",
    "Decision",
    "Guardrails",
    "Item",
    "Key",
    "Plan",
    "append_decision",
    "has_clause",
    "last_decision_number",
    "locate_plan",
    "parse_guardrails",
    "parse_plan",
    "read_decisions",
    "read_plan",
    "set_boxes",
]
