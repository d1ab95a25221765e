"""The planner's conversation, from the goal to the owner's one yes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from pydantic import Field

from leopold_driver.errors import LeopoldError
from leopold_driver.interview.debate import LOOKING, MAX_REQUESTS, SKIPPED, Owner, looking_at
from leopold_driver.interview.desk import HAND_IN, HandIn
from leopold_driver.interview.draft import Revision
from leopold_driver.interview.planning.goal import Goal
from leopold_driver.interview.planning.terms import Terms
from leopold_driver.interview.proposal import proposal
from leopold_driver.interview.withheld import Interviewing
from leopold_driver.prompts import render
from leopold_driver.session import (
    Activity,
    Login,
    Outcome,
    OwnTool,
    Question,
    Session,
    SessionOptions,
    Spent,
    ToolCall,
    Verdict,
    start_session,
)
from leopold_driver.session.errors import error_for
from leopold_driver.text import cost_in_words, fenced, one_line


class Choice(StrEnum):
    START = "Yes"
    SAVE = "Not now"
    DISCARD = "No"


_OPTIONS = [
    (Choice.START, "Write the brief, and start."),
    (Choice.SAVE, "Write the brief, to edit or to drive later."),
    (Choice.DISCARD, "Write nothing."),
]
_REPLIES = {
    **dict.fromkeys(("yes", "y", "ok", "go", "start"), Choice.START),
    **dict.fromkeys(("not now", "later", "save"), Choice.SAVE),
    **dict.fromkeys(("no", "n", "q", "quit", "cancel", "stop"), Choice.DISCARD),
}


class Draft(HandIn):
    whole_issue: bool = Field(default=False, description="True if the plan does all that the issue asks for.")


@dataclass(frozen=True)
class _WithinProject:
    """What the planner reads may end up in a pull request, and an issue could ask it for any file."""

    reading: Interviewing

    def check(self, tool: str, tool_input: Mapping[str, Any]) -> Verdict:
        workspace = self.reading.workspace
        named = str(tool_input.get("file_path") or tool_input.get("path") or "").strip()
        if not Path(os.path.realpath(workspace / os.path.expanduser(named))).is_relative_to(workspace):
            return Verdict(False, f"Only what is in {workspace} can be read. Plan from that.")
        return self.reading.check(tool, tool_input)


class Planner:
    """`secret_files` are the guardrails of earlier briefs, which may hold an address to notify."""

    def __init__(
        self, terms: Terms, login: Login, owner: Owner, secret_files: Sequence[Path], *, can_ask: bool
    ) -> None:
        self._terms = terms
        self._workspace = terms.papers.workspace()
        self._login = login
        self._owner = owner
        self._secret_files = secret_files
        self._can_ask = can_ask
        self._draft = Draft()
        self._revision: Revision | None = None
        self._owner_spoke = False
        self._is_spent = False
        self.cost_usd = 0.0

    def money(self, usd: float) -> str:
        return cost_in_words(usd, is_estimate=not self._login.is_billed)

    async def plan(self, goal: Goal) -> tuple[Revision, Choice]:
        """The draft that was last shown, and what is to become of it."""
        async with start_session(self._options()) as session:
            message = render("planner", goal=goal, terms=self._terms)
            while True:
                await self._turn(session, message)
                if self._revision is None:
                    message = await self._hear_without_draft()
                    continue
                self._show(self._revision)
                if not self._can_ask:
                    return self._revision, Choice.START if self._terms.unseen else Choice.SAVE
                message = await self._decide()
                if choice := _choice_in(message):
                    return self._revision, choice
                self._owner_spoke = True

    async def _turn(self, session: Session, message: str) -> None:
        with self._owner.listening():
            reply = await session.turn(message)
        self._is_spent = reply.outcome is not Outcome.ANSWERED
        if not self._is_spent:
            self._owner.tell(f"The planner says:\n\n{fenced(reply.text)}")
            return
        problem = str(error_for(reply))
        if reply.outcome in (Outcome.OUT_OF_BUDGET, Outcome.OUT_OF_TURNS):
            problem = "The planner has reached its cap. Give a smaller goal, or use `leopold brief`."
        if self._revision is None:
            raise LeopoldError(problem)
        self._owner.note(f"{problem} This is its last draft.")

    async def _hear_without_draft(self) -> str:
        if not self._can_ask:
            raise LeopoldError("The planner handed in no plan. Give a goal that meets what it says above.")
        reply = ""
        while not reply:
            reply = await self._owner.ask("There is no plan yet. Reply, or press Ctrl-C to stop.")
        self._owner_spoke = True
        return reply

    def _show(self, revision: Revision) -> None:
        self._owner.tell(proposal(revision))
        self._owner.note(f"Paid by {self._login.words}. Planning has cost {self.money(self.cost_usd)}.")

    async def _decide(self) -> str:
        question = "Start?" if self._is_spent else "Start, or say what to change?"
        while True:
            reply = await self._owner.choose(question, _OPTIONS, closed=self._is_spent)
            if _choice_in(reply) or (reply and not self._is_spent):
                return reply

    def _options(self) -> SessionOptions:
        terms = self._terms
        tool = OwnTool("hand_in", HAND_IN, Draft, self._take_draft)
        tools = list(LOOKING)
        if self._can_ask:
            tools.append("AskUserQuestion")
        return SessionOptions(
            self._workspace,
            _WithinProject(Interviewing(self._workspace, *self._secret_files)),
            login=self._login,
            model=terms.rules.model,
            system_prompt=render(
                "planner_system",
                workspace=self._workspace,
                terms=terms,
                can_ask=self._can_ask,
                tool=tool.full_name,
            ),
            tools=tools,
            own_tools=[tool],
            # A project's hooks and MCP servers could write.
            project_context=False,
            max_turns=MAX_REQUESTS,
            budget_usd=terms.planner_budget,
            allow_overage=terms.rules.overage == "allow",
            on_activity=self._follow,
            on_question=self._relay,
        )

    async def _take_draft(self, hand_in: Draft) -> str:
        draft = self._draft.model_copy(update=hand_in.model_dump(exclude_unset=True, exclude_none=True))
        try:
            revision = self._terms.revision(
                draft, owner_spoke=self._owner_spoke, whole_issue=draft.whole_issue
            )
        except LeopoldError as error:
            self._owner.note(f"The draft went back to the planner: {one_line(str(error), 200)}")
            raise LeopoldError(render("interview_refused", error=error)) from None
        self._draft, self._revision = draft, revision
        return render("interview_taken", plan=revision.plan, guardrails=revision.guardrails)

    async def _relay(self, question: Question) -> str:
        options = [(option.label, option.description) for option in question.options]
        reply = await self._owner.choose(question.text, options, multiple=question.multiple)
        self._owner_spoke |= bool(reply)
        return reply or SKIPPED

    def _follow(self, activity: Activity) -> None:
        if isinstance(activity, Spent):
            self.cost_usd = activity.total_usd
        elif isinstance(activity, ToolCall) and activity.tool in LOOKING:
            self._owner.note(looking_at(activity, self._workspace))


def _choice_in(reply: str) -> Choice | None:
    return _REPLIES.get(reply.lower().rstrip(".!"))
