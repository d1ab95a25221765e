"""A new cap, as the owner gives it in the chat: by `/budget`, or by a notice's button."""

import math
import re

from leopold_driver.leo.config import edit
from leopold_driver.leo.config.values import Config
from leopold_driver.leo.spending.caps import KEYS, Cap
from leopold_driver.telegram import Button

BUTTON_PREFIX = "budget:"

_WORDS = re.compile(r"(?:(day|daily|month|monthly)\s+)?\$?([0-9]{1,9}(?:\.[0-9]{1,4})?|none)")


def doubled(cap: Cap, spent_usd: float) -> Cap:
    """One turn can pass a small cap many times over, and the new one has to leave room."""
    if spent_usd < cap.usd * 1.5:
        return Cap(cap.period, cap.usd * 2)
    return Cap(cap.period, math.ceil(spent_usd * 200) / 100)


def button_for(cap: Cap) -> Button:
    return Button(f"Raise it to {cap}", f"{BUTTON_PREFIX}{cap.period} {_amount(cap)}")


def command_for(cap: Cap) -> str:
    if cap.period == "day":
        return f"/budget {_amount(cap)}"
    return f"/budget month {_amount(cap)}"


def cap_in(words: str) -> Cap | None:
    """From "20", "month 200" or "none", which is infinity."""
    found = _WORDS.fullmatch(words.strip().lower())
    if found is None:
        return None
    usd = math.inf if found[2] == "none" else float(found[2])
    if usd == 0:
        return None
    return Cap("month" if found[1] in ("month", "monthly") else "day", usd)


def set_to(config: Config, cap: Cap) -> str:
    """Write it to leo.yaml, and say so."""
    edit.set_values(config.path, {KEYS[cap.period]: _amount(cap)})
    if math.isinf(cap.usd):
        return f"There is now no cap on what is spent in a {cap.period}."
    return f"The budget is now {cap}. It is saved in leo.yaml, and holds until you change it."


def raise_to(config: Config, cap: Cap) -> str:
    """A button stays in the chat, and an old one must not lower the cap."""
    current = config.budget.daily_usd if cap.period == "day" else config.budget.monthly_usd
    if current is not None and current >= cap.usd:
        return f"The budget allows {cap} already, so nothing has changed. /budget shows it."
    return set_to(config, cap)


def _amount(cap: Cap) -> str:
    if math.isinf(cap.usd):
        return "none"
    return f"{cap.usd:.4f}".rstrip("0").removesuffix(".")
