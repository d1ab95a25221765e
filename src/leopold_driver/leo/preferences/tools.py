"""The agent's tools for changing its persona, skills and rules. Each writes only after the owner's button."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from anyio import to_thread
from pydantic import Field

from leopold_driver.errors import LeopoldError, UsageError, explain
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.preferences.persona import propose_persona
from leopold_driver.leo.preferences.proposal import Proposal, check_showable
from leopold_driver.leo.preferences.rules import narrow_rules, propose_rules
from leopold_driver.leo.preferences.skill import propose_skill, skill_text
from leopold_driver.leo.reminders import AskOwner
from leopold_driver.session.options import OwnTool
from leopold_driver.session.tool_input import ToolInput

T = TypeVar("T")

_PERSONA = (
    "Change your persona, the text that opens your system prompt, when you are asked to behave differently"
    " from now on, as in 'be less formal'. Rewrite the line that says otherwise, rather than adding one that"
    " contradicts it. Groups get the persona too, so facts about the owner go in memory instead. The owner is"
    " shown the lines and approves them with a button."
)
_SKILL = (
    "Save a way of doing something as a skill, to be used in later conversations and tasks, as when the owner"
    " says 'save that as a skill'. The name of one that was saved before replaces it. The owner is shown the"
    " whole text and approves it with a button."
)
_RULES = (
    "Have a kind of call allowed for good, when the owner says something like 'always allow that'. They are"
    " shown the rules and the tasks that would gain them, and approve with a button."
)
_NOT_APPROVED = "The owner did not approve that, so nothing was changed. Do not do it another way."
_NOT_FROM_HERE = "That cannot be done from this chat. The owner can ask for it in their own chat with you."


class PersonaChange(ToolInput):
    old: str = Field("", description="A passage that is in the persona once, exactly. Empty adds to the end.")
    new: str = Field(description="What takes its place. Empty removes it.")


class SkillDraft(ToolInput):
    name: str = Field(description="Small letters, digits and hyphens, as in weekly-review.")
    description: str = Field(max_length=1024, description="One line: what it does, and when to use it.")
    instructions: str = Field(
        description="The steps, in Markdown with no front matter, for a reader who has not seen this chat."
    )


class RuleList(ToolInput):
    rules: list[str] = Field(
        min_length=1,
        max_length=8,
        description="The narrowest that will do: Bash(git log:*) for a command with any further words,"
        " Bash(date) for exactly that, Read(~/notes/**), Edit(~/notes/**), Skill(pdf) or mcp__mail__search.",
    )


def preference_tools(load: Callable[[], Config], audience: Audience, ask_owner: AskOwner) -> list[OwnTool]:
    tools = _Tools(load, audience, ask_owner)
    return [
        OwnTool("edit_persona", _PERSONA, PersonaChange, tools.edit_persona),
        OwnTool("save_skill", _SKILL, SkillDraft, tools.save_skill),
        OwnTool("always_allow", _RULES, RuleList, tools.always_allow),
    ]


@dataclass(frozen=True)
class _Tools:
    load: Callable[[], Config]
    audience: Audience
    ask_owner: AskOwner

    async def edit_persona(self, change: PersonaChange) -> str:
        # Every audience is given the persona, so what is wrong with the edit is no secret.
        propose = partial(propose_persona, old=change.old, new=change.new)
        return await self._put_to_owner(await self._with_config(propose, is_secret=False))

    async def save_skill(self, draft: SkillDraft) -> str:
        text = skill_text(draft.name, draft.description, draft.instructions)
        propose = partial(propose_skill, name=draft.name, text=text)
        return await self._put_to_owner(await self._with_config(propose))

    async def always_allow(self, asked: RuleList) -> str:
        rules = await self._with_config(partial(narrow_rules, asked=asked.rules), is_secret=False)
        return await self._put_to_owner(await self._with_config(partial(propose_rules, rules=rules)))

    async def _put_to_owner(self, proposal: Proposal) -> str:
        await self._with_config(partial(check_showable, question=proposal.question))
        if not await self.ask_owner(proposal.question):
            raise UsageError(_NOT_APPROVED)
        return await self._with_config(proposal.apply)

    async def _with_config(self, job: Callable[[Config], T], *, is_secret: bool = True) -> T:
        """`is_secret` is whether its refusal could tell others of the owner's files and settings."""
        config = None
        try:
            config = await to_thread.run_sync(self.load)
            return await to_thread.run_sync(job, config)
        except (LeopoldError, OSError) as error:
            is_plain = config is not None and isinstance(error, UsageError) and not is_secret
            if self.audience.is_private or is_plain:
                raise UsageError(explain(error)) from error
            raise UsageError(_NOT_FROM_HERE) from error
