"""The limits of a run, as a value, and how flags override them."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ..errors import BriefError
from .command_lists import says_none
from .keys import BY_NAME, parse_value, unknown_key
from .skills import Route

DEFAULT_BUDGET_USD = 50.0


@dataclass(frozen=True)
class Guardrails:
    """The limits of a run. Lengths of time are in seconds."""

    workspace: str | None = None
    model: str | None = None
    review_model: str | None = None
    retry_model: str | None = None
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    max_attempts: int = 3
    max_failures: int = 3
    max_iterations: int | None = None
    max_turns: int = 100
    budget_usd: float | None = None
    time_budget: float | None = 12 * 3600.0
    until: datetime.time | None = None
    item_timeout: float = 3600.0
    check_timeout: float = 15 * 60.0
    review: bool = True
    on_escalation: Literal["park", "stop"] = "park"
    overage: Literal["wait", "allow"] = "wait"
    lock: Literal["auto", "kernel", "hooks"] = "auto"
    auto_commit: bool = False
    protect: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    notify: str | None = field(default=None, repr=False)
    jobs: int = 1
    # "on", "off" or a name. None, like off, but a resumed run keeps its branch.
    branch: str | None = None
    in_place: bool = False
    copy: tuple[str, ...] = ()
    proof: Literal["on", "off", "require"] = "on"
    final_review: bool = False
    login: Literal["auto", "subscription", "key"] = "auto"
    # "hide", "keep", or the names to keep.
    credentials: tuple[str, ...] = ("hide",)
    connectors: bool = False
    writable: tuple[str, ...] = ()
    # The owner wrote `budget_usd: none`, so the default is not wanted either.
    budget_is_none: bool = False
    verification: tuple[str, ...] = ()
    # The list says none, so the project's test command is not wanted either.
    verification_is_none: bool = False
    # Where the brief lists no command: the project's file that named one, and what to tell the owner.
    verification_source: str | None = None
    verification_notice: str | None = None
    final_checks: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    skills: tuple[Route, ...] = ()
    text: str = ""
    notices: tuple[str, ...] = ()
    lines: Mapping[str, int] = field(default_factory=dict, repr=False, compare=False)

    @property
    def wants_branch(self) -> bool:
        return self.branch not in (None, "off")

    def budget(self, *, is_billed: bool) -> float | None:
        """What the run may spend. Only where a key or a cloud account pays is there a default."""
        if self.budget_usd is None and is_billed and not self.budget_is_none:
            return DEFAULT_BUDGET_USD
        return self.budget_usd


def with_overrides(guardrails: Guardrails, overrides: Mapping[str, object]) -> Guardrails:
    """The guardrails with these values in place of the file's. None means that none was given."""
    values: dict[str, Any] = {}
    for name, value in overrides.items():
        if name in ("verification", "final_checks"):
            if value is not None:
                values[name] = given_commands(name, value)
            continue
        if name not in BY_NAME:
            raise BriefError(unknown_key(name))
        try:
            if value is not None:
                values[name] = parse_value(BY_NAME[name], value)
        except ValueError as error:
            raise BriefError(str(error)) from None
    if "verification" in values:
        values["verification_is_none"] = not values["verification"]
    if "budget_usd" in values:
        values["budget_is_none"] = values["budget_usd"] is None
    lines = {name: line for name, line in guardrails.lines.items() if name not in values}
    overridden = replace(guardrails, **values, lines=lines)
    refuse_in_place_clash(overridden)
    return overridden


def given_commands(name: str, value: object) -> tuple[str, ...]:
    if value is False:
        return ()
    if isinstance(value, str):
        value = [value]
    if not isinstance(value, list | tuple) or not all(isinstance(one, str) and one.strip() for one in value):
        raise BriefError(f'bad value for "{name}"; expected a command, a list of commands, or "none"')
    return tuple(dict.fromkeys(command.strip() for command in value if not says_none(command)))


def refuse_in_place_clash(guardrails: Guardrails, path: Path | None = None, line: int | None = None) -> None:
    if guardrails.in_place and guardrails.jobs > 1:
        cause = (
            f'"in_place" is on and "jobs" is {guardrails.jobs}, but items cannot share the checkout; '
            'turn "in_place" off, or set "jobs" to 1'
        )
        raise BriefError(cause, path, line)
    if guardrails.in_place and guardrails.wants_branch:
        cause = (
            f'"in_place" is on and "branch" is {guardrails.branch}, but work that is done in the checkout '
            "cannot leave it untouched; turn one of the two off"
        )
        raise BriefError(cause, path, line)
