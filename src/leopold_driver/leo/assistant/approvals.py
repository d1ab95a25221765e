"""The owner's word on calls that leo.yaml does not allow. What it forbids is never put to them."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from leopold_driver.errors import LeopoldError, UsageError, explain
from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.assistant.host import in_thread
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.policy import Ruling
from leopold_driver.leo.preferences.proposal import check_showable
from leopold_driver.leo.preferences.rules import NewRules, narrow_rules, propose_rules
from leopold_driver.session import Verdict
from leopold_driver.text import fenced, printable

ONCE, CONVERSATION, ALWAYS, DENY = "Allow once", "Allow in this conversation", "Always allow", "Deny"
_LONGEST_CALL = 12_000
_MOST_RULES = 8
_FOREIGN_SKILL = (
    "You have not installed or approved this skill as it stands, or it has hooks that run commands."
)

Choose = Callable[[str, Sequence[str]], Awaitable[str | None]]
Tell = Callable[[str], Awaitable[None]]


@dataclass
class Approvals:
    """What the owner has allowed for one conversation."""

    rules: list[str] = field(default_factory=list)
    calls: set[str] = field(default_factory=set)

    async def hear(
        self, config: Config, tool: str, fields: Mapping[str, Any], denial: Ruling, choose: Choose, tell: Tell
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
        lasting = await in_thread(_lasting_rules, config, tool, fields) if lacking else None
        labels = (ONCE, CONVERSATION, ALWAYS, DENY) if lasting else (ONCE, CONVERSATION, DENY)
        choice = await choose(_question(tool, call, lacking or (), lasting), labels)
        if lasting and choice == ALWAYS:
            await _keep(config, lasting, tell)
        if choice == CONVERSATION:
            self.calls.add(call)
            self.rules += lacking or ()
        if choice in (ONCE, CONVERSATION, ALWAYS):
            return Verdict(True)
        answer = "denied it" if choice else "did not answer in time or was away, so it is denied"
        return Verdict(False, f"The owner was asked about this call and {answer}. Do not try it another way.")


def _question(tool: str, call: str, lacking: Sequence[str], lasting: NewRules | None) -> str:
    paragraphs = ["**May I?** leo.yaml does not allow this.", call]
    if tool == "Skill":
        paragraphs.append(_FOREIGN_SKILL)
    if lacking:
        paragraphs += (
            f"“{CONVERSATION}” also allows whatever these rules cover:",
            fenced("\n".join(lacking)),
        )
    else:
        paragraphs.append(f"“{CONVERSATION}” also allows this same call again.")
    if lasting and lasting.rules == tuple(lacking):
        paragraphs.append(f"“{ALWAYS}” puts them into {lasting.reach}")
    elif lasting:
        paragraphs += (f"“{ALWAYS}” puts the rules below into {lasting.reach}", lasting.listing)
    return "\n\n".join(paragraphs)


def _lasting_rules(config: Config, tool: str, fields: Mapping[str, Any]) -> NewRules | None:
    """All that leo.yaml lacks for the call, if that is narrow enough to be allowed for good."""
    lacking = _rules_lacking(config, (), tool, fields)
    if not lacking:
        return None
    try:
        proposal = propose_rules(config, narrow_rules(config, lacking))
        check_showable(config, proposal.question)
    except LeopoldError:
        return None
    return proposal


async def _keep(config: Config, rules: NewRules, tell: Tell) -> None:
    try:
        await in_thread(rules.apply, config)
    except (LeopoldError, OSError) as error:
        await tell(f"That is allowed this once, since it could not be saved.\n\n{fenced(explain(error))}")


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
