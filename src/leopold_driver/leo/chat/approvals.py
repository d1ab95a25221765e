"""The owner's word on calls that leo.yaml does not allow. What it forbids is never put to them."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from leopold_driver.errors import UsageError
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.chat.hub import in_thread
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.policy import Ruling
from leopold_driver.session import Verdict
from leopold_driver.text import fenced, printable

ONCE, CONVERSATION, DENY = "Allow once", "Allow in this conversation", "Deny"
_LONGEST_CALL = 12_000
_MOST_RULES = 8

Choose = Callable[[str, Sequence[str]], Awaitable[str | None]]


@dataclass
class Approvals:
    """What the owner has allowed for one conversation."""

    rules: list[str] = field(default_factory=list)
    calls: set[str] = field(default_factory=set)

    async def hear(
        self, config: Config, tool: str, fields: Mapping[str, Any], denial: Ruling, choose: Choose
    ) -> Verdict:
        call = shown_call(tool, fields)
        if call in self.calls:
            return Verdict(True)
        # A call that is too wide for a rule of its own does not ride on another's, as a dotfile would.
        lacking = await in_thread(_rules_lacking, config, self.rules, tool, fields) if denial.rule else None
        if lacking == []:
            return Verdict(True)
        if len(call) > _LONGEST_CALL:
            return Verdict(False, f"{denial.reason} It is too long to put to the owner on a phone.")
        scope = (
            f"whatever these rules cover:\n\n{fenced(chr(10).join(lacking))}"
            if lacking
            else "this same call again."
        )
        question = (
            f"**May I?** leo.yaml does not allow this.\n\n{call}\n\n“{CONVERSATION}” also allows {scope}"
        )
        choice = await choose(question, (ONCE, CONVERSATION, DENY))
        if choice == CONVERSATION:
            self.calls.add(call)
            self.rules += lacking or ()
        if choice in (ONCE, CONVERSATION):
            return Verdict(True)
        answer = "denied it" if choice else "did not answer in time, so it is denied"
        return Verdict(False, f"The owner was asked about this call and {answer}. Do not try it another way.")


def shown_call(tool: str, fields: Mapping[str, Any]) -> str:
    """All that the call does, in blocks that nothing in it can close or style."""
    rest = dict(fields)
    blocks = [tool]
    if tool == "Bash":
        # The description is the model's own account of the command, which is not what runs.
        rest.pop("description", None)
        blocks[0] += f"\n{rest.pop('command', '')}"
    if rest:
        blocks.append(json.dumps(rest, ensure_ascii=False, indent=1))
    return fenced(printable("\n".join(blocks)))


def _rules_lacking(
    config: Config, granted: Sequence[str], tool: str, fields: Mapping[str, Any]
) -> list[str] | None:
    """What `allowed_tools` would need beyond the rules granted so far. None if no rules would do."""
    lacking: list[str] = []
    with suppress(UsageError):
        while len(lacking) <= _MOST_RULES:
            allowed = (*config.defaults.allowed_tools, *granted, *lacking)
            wider = replace(config, defaults=replace(config.defaults, allowed_tools=allowed))
            ruling = prepare_agent(wider).permissions.check(tool, fields)
            if ruling.allowed:
                return lacking
            if not (ruling.askable and ruling.rule) or ruling.rule in allowed:
                break
            lacking.append(ruling.rule)
    return None
