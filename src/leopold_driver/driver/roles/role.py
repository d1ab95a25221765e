"""A role is a prompt, a tool policy and a reply type."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from leopold_driver.brief import Guardrails
from leopold_driver.driver.roles.system_prompts import SystemPrompts
from leopold_driver.driver.workspace.place import Place
from leopold_driver.gate import UNATTENDED_DISALLOWED_TOOLS, ReadOnly
from leopold_driver.session import Reply, SessionOptions

R = TypeVar("R", bound=BaseModel)

_READING_TOOLS = ("Read", "Grep", "Glob")


@dataclass(frozen=True)
class Role(Generic[R]):
    name: str
    system_prompt: str
    reply_type: type[R]
    # With `all` it is Claude Code as the owner has set it up, behind the gate.
    tools: Literal["all", "reading", "none"]
    reviews: bool = False
    # None is the guardrails' `max_turns`.
    max_turns: int | None = None
    # In place of the run's, for one item. If the API does not know it, other items can still go on.
    own_model: str | None = None

    def options(self, guardrails: Guardrails, place: Place, prompts: SystemPrompts) -> SessionOptions:
        model = self.own_model or guardrails.model
        if self.reviews:
            model = guardrails.review_model or model
        if self.tools == "all":
            return SessionOptions(
                cwd=place.cwd,
                policy=place.gate,
                model=model,
                effort=guardrails.effort,
                append_system_prompt=prompts.file(self.system_prompt),
                disallowed_tools=tuple(UNATTENDED_DISALLOWED_TOOLS),
                mcp_config=place.project.mcp_config,
                settings=place.project.settings,
                reply_type=self.reply_type,
                max_turns=self.max_turns or guardrails.max_turns,
                confinement=place.claudes_confinement(servers=True),
            )
        return SessionOptions(
            cwd=place.cwd,
            policy=ReadOnly(place.cwd, credentials=guardrails.credentials),
            model=model,
            effort=guardrails.effort,
            system_prompt=prompts.file(self.system_prompt),
            tools=_READING_TOOLS if self.tools == "reading" else (),
            project_context=False,
            reply_type=self.reply_type,
            max_turns=self.max_turns or guardrails.max_turns,
            confinement=place.claudes_confinement(servers=False),
        )

    def answer_in(self, reply: Reply) -> R | None:
        return reply.data if isinstance(reply.data, self.reply_type) else None
