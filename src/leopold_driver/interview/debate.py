"""`leopold brief`: the interviewer and the owner take turns until a draft is accepted."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, AsyncExitStack
from pathlib import Path
from typing import Protocol

from leopold_driver.errors import BriefError, LeopoldError
from leopold_driver.interview.desk import HAND_IN, Desk, HandIn, Overtaken
from leopold_driver.interview.papers import GUARDRAILS, Papers
from leopold_driver.interview.proposal import proposal
from leopold_driver.interview.record import Record, Remark
from leopold_driver.interview.standing import earlier_briefs, standing_for
from leopold_driver.interview.starting import starting_branch, starting_final_review
from leopold_driver.interview.template import DEFAULTS
from leopold_driver.interview.withheld import Interviewing
from leopold_driver.person import Person, PersonLeft
from leopold_driver.prompts import render
from leopold_driver.session import (
    Activity,
    OwnTool,
    Question,
    Session,
    SessionOptions,
    Spent,
    TextDelta,
    ToolCall,
    find_login,
    start_session,
)
from leopold_driver.text import cost_in_words, fenced, listed, one_line

_ACCEPT, _LATER = "Accept", "Not now"
SKIPPED = "(The owner skipped this question.)"
# For one turn, so that a model going round in circles cannot spend without end.
MAX_REQUESTS = 100
LOOKING = {"Read": "Reading", "Grep": "Searching for", "Glob": "Listing"}


class Owner(Person, Protocol):
    def note(self, text: str) -> None: ...

    def listening(self) -> AbstractContextManager[Callable[[str], None]]: ...


class Debate:
    """Whose turn it is follows from the record alone, so a resumed debate takes the same path."""

    def __init__(self, papers: Papers, record: Record, owner: Owner, model: str | None) -> None:
        self._papers = papers
        self._workspace = papers.workspace()
        self.login = find_login(papers.guardrails.login, self._workspace)
        self._earlier = earlier_briefs(self._workspace)
        self._standing = standing_for(papers, self._earlier)
        self._record = record
        self._progress = record.progress
        self._owner = owner
        self._model = model
        self._desk = Desk(papers.folder, record)
        self._exits = AsyncExitStack()
        self._session: Session | None = None
        self._spent_before = record.progress.cost_usd
        self._show: Callable[[str], None] = owner.tell
        self._said = ""
        self._problem = ""

    @property
    def cost(self) -> str:
        return cost_in_words(self._progress.cost_usd, is_estimate=not self.login.is_billed)

    async def hold(self) -> list[str]:
        """The names of the files written. Raises `PersonLeft` if the owner stops before accepting."""
        if self._standing.charter:
            sources = listed([str(path) for path in self._standing.sources])
            self._owner.note(f"The charter starts from your standing rulings, in {sources}:")
            self._owner.tell(fenced(self._standing.charter, "markdown"))
        async with self._exits:
            while True:
                last = self._progress.remarks[-1] if self._progress.remarks else None
                if self._progress.awaiting and not self._problem:
                    if (written := await self._decide()) is not None:
                        return written
                elif last and last.by == "interviewer" and not self._problem:
                    if not (self._session or last.options):
                        self._owner.tell(last.text)
                    await self._hear(last)
                else:
                    await self._interviewers_turn()

    async def _hear(self, asked: Remark) -> str:
        reply = ""
        if asked.options:
            reply = await self._owner.choose(asked.text, asked.options, multiple=asked.multiple) or SKIPPED
        while not reply:
            reply = await self._owner.ask("")
        self._record.add(Remark(by="owner", text=reply))
        return reply

    async def _decide(self) -> list[str] | None:
        try:
            revision = self._desk.revision()
        except (Overtaken, BriefError) as error:
            self._owner.note("The brief has been edited since this draft. The interviewer will take that in.")
            self._problem = str(error)
            return None
        self._owner.tell(proposal(revision))
        effect = f"Write {', '.join(revision.shown)}." if revision.shown else "Leave the brief as it is."
        options = [(_ACCEPT, effect), (_LATER, "Keep the draft for later.")]
        reply = ""
        while not reply:
            reply = await self._owner.choose("Accept this draft, or say what to change.", options)
        if reply == _LATER:
            raise PersonLeft("The owner will decide later.")
        if reply in (_ACCEPT, "y", "Y") or reply.lower() == "yes":
            if self._desk.write(revision):
                return list(revision.shown)
            self._owner.note("The brief changed while you were reading, so nothing was written.")
        else:
            self._progress.awaiting = False
            self._record.add(Remark(by="owner", text=reply))
        return None

    async def _interviewers_turn(self) -> None:
        problem, self._problem = self._problem, ""
        self._progress.awaiting = False
        with self._owner.listening() as self._show:
            if self._session:
                message = problem or self._progress.remarks[-1].text
            else:
                files = self._desk.show_files()
                message = render(
                    "interview",
                    files=files,
                    progress=self._progress,
                    problem=problem,
                    standing=self._standing.charter,
                )
                self._session = await self._exits.enter_async_context(start_session(self._options()))
            reply = await self._session.ask(message)
            if not self._said:
                self._show(reply.text)
        self._record.add(Remark(by="interviewer", text=self._said.strip() or reply.text))
        self._said = ""
        self._owner.note(f"{self.cost} so far")

    def _options(self) -> SessionOptions:
        tool = OwnTool("hand_in", HAND_IN, HandIn, self._take_draft)
        places = {"workspace": self._workspace, "folder": self._papers.folder}
        branch = starting_branch(self._papers) or "off"
        final_review = starting_final_review(self._papers)
        return SessionOptions(
            self._workspace,
            Interviewing(self._workspace, *(one.paths[GUARDRAILS] for one in (self._papers, *self._earlier))),
            login=self.login,
            model=self._model,
            system_prompt=render(
                "interview_system",
                keys=DEFAULTS,
                branch=branch,
                final_review=final_review,
                tool=tool.full_name,
                **places,
            ),
            tools=(*LOOKING, "AskUserQuestion"),
            own_tools=[tool],
            # A project's hooks and MCP servers could write.
            project_context=False,
            max_turns=MAX_REQUESTS,
            stream=True,
            on_activity=self._follow,
            on_question=self._relay,
        )

    async def _take_draft(self, hand_in: HandIn) -> str:
        try:
            revision = self._desk.take(hand_in)
        except LeopoldError as error:
            why = f"you have edited {', '.join(error.names)}" if isinstance(error, Overtaken) else str(error)
            self._owner.note(f"The draft went back to the interviewer: {one_line(why, 200)}")
            raise LeopoldError(render("interview_refused", error=error)) from None
        return render("interview_taken", plan=revision.plan, guardrails=revision.guardrails)

    async def _relay(self, question: Question) -> str:
        options = [(option.label, option.description) for option in question.options]
        asked = Remark(by="interviewer", text=question.text, options=options, multiple=question.multiple)
        said, self._said = self._said.strip(), ""
        self._record.add(*([Remark(by="interviewer", text=said)] if said else []), asked)
        return await self._hear(asked)

    def _follow(self, activity: Activity) -> None:
        if isinstance(activity, Spent):
            self._progress.cost_usd = self._spent_before + activity.total_usd
            self._record.save()
            return
        piece = activity.text if isinstance(activity, TextDelta) else "\n\n" * bool(self._said)
        self._said += piece
        self._show(piece)
        if isinstance(activity, ToolCall) and activity.tool in LOOKING:
            self._owner.note(looking_at(activity, self._workspace))


def looking_at(call: ToolCall, workspace: Path) -> str:
    what = str(call.input.get("file_path") or call.input.get("pattern"))
    what = what.removeprefix(f"{workspace}{os.sep}")
    return f"{LOOKING[call.tool]} {one_line(what, 100)}"


def add_document(record: Record, source: Path, text: str) -> None:
    """Start from this text. The same command again adds nothing, and so resumes."""
    remark = Remark(by="document", text=f"{one_line(source.name)}\n\n{text.strip()}")
    if remark not in record.progress.remarks:
        record.progress.awaiting = False
        record.add(remark)
