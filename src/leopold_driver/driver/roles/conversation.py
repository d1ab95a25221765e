"""One role's session within a run: it counts the cost, and rides out limits and outages."""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import anyio
from anyio import to_thread

from leopold_driver import session
from leopold_driver.brief import Item
from leopold_driver.driver.journal.activity import Tool
from leopold_driver.driver.journal.records import Denied, Spent, TurnEnded, TurnStarted, Waiting
from leopold_driver.driver.roles.budget import Budget
from leopold_driver.driver.roles.process_pool import Process, ProcessPool
from leopold_driver.driver.roles.redaction import redacted_question, redacted_reply
from leopold_driver.driver.roles.role import Role
from leopold_driver.driver.roles.sealed_guidance import SealedGuidance, without_seals
from leopold_driver.driver.roles.system_prompts import SystemPrompts
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import Place
from leopold_driver.prompts import render
from leopold_driver.session import (
    Activity,
    Login,
    Outcome,
    Question,
    Reply,
    Session,
    SessionOptions,
    error_for,
)
from leopold_driver.text import one_line

OnQuestion = Callable[[Question], Awaitable[str | None]]

_FIRST_BACK_OFF = 1.0
_LONGEST_BACK_OFF = 300.0
_LISTEN_SECONDS = 0.2
_SETTINGS = {
    # Claude Code's own sandbox leaves files in the workspace and in .git, which the audit takes for a breach.
    "sandbox": {"enabled": False},
    # They tell how to commit, which is locked, and come with a `git status` before each conversation.
    "includeGitInstructions": False,
}
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description")


@dataclass(frozen=True)
class Conversations:
    """What all of a drive's conversations share."""

    ledger: Ledger
    budget: Budget
    login: Login
    pool: ProcessPool = field(default_factory=ProcessPool)

    @cached_property
    def prompts(self) -> SystemPrompts:
        return SystemPrompts(self.ledger)

    @asynccontextmanager
    async def open(
        self, role: Role[Any], place: Place, item: Item | None = None, on_question: OnQuestion | None = None
    ) -> AsyncIterator["Conversation"]:
        conversation = Conversation(self, role, place, item, on_question)
        try:
            yield conversation
            await conversation.leave()
        finally:
            await conversation.close()

    async def start_early(self, role: Role[Any], place: Place) -> None:
        """Have a process ready for the role's next conversation in that place."""
        await Conversation(self, role, place, None, None).start_early()

    async def ask(
        self, role: Role[Any], place: Place, item: Item | None, prompt: str, timeout: float
    ) -> Reply:
        """A conversation of one turn."""
        async with self.open(role, place, item) as conversation:
            return await conversation.ask(prompt, timeout)


class Conversation:
    def __init__(
        self,
        shared: Conversations,
        role: Role[Any],
        place: Place,
        item: Item | None,
        on_question: OnQuestion | None,
    ) -> None:
        self._ledger = shared.ledger
        self._budget = shared.budget
        self._login = shared.login
        self._pool = shared.pool
        self._prompts = shared.prompts
        self._role = role
        self._place = place
        self._item = item
        self._on_question = on_question
        self._slot = (role.name, place.name)
        self._process: Process | None = None
        self._answered = False
        self._counted = 0.0
        self._resumed = False
        self._off_the_clock = 0.0
        self.guidance = self._fresh_guidance()

    @property
    def session(self) -> Session | None:
        return self._process.session if self._process else None

    def clock(self) -> float:
        """For deadlines: it stands still during limits, outages and another role's work."""
        return time.monotonic() - self._off_the_clock

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self._off_the_clock += time.monotonic() - began

    async def ask(self, text: str, timeout: float) -> Reply:
        """The reply, once it is the model's own doing. What no retry can mend stops the run."""
        back_off = _FIRST_BACK_OFF
        deadline = self.clock() + timeout
        while True:
            spent = self._budget.spent
            reply = await self._turn(text, deadline)
            if self._is_hopeless(reply):
                raise Stop(StopReason.ERROR, str(error_for(reply)))
            if reply.outcome is Outcome.OUT_OF_BUDGET:
                raise self._budget.used_up()
            if reply.outcome is Outcome.COST_UNKNOWN:
                raise self._budget.cannot_be_kept(reply.detail)
            if self._must_hear_first(reply):
                text = render("told_meanwhile")
                continue
            if reply.outcome not in (Outcome.LIMITED, Outcome.OVERLOADED):
                return reply
            if self._budget.spent > spent:
                back_off = _FIRST_BACK_OFF  # The last outage had ended, and this is another.
            with self.off_the_clock():
                await self._wait_out(reply, back_off)
            if reply.sent:
                text = render("carry_on")
            back_off = min(back_off * 2, _LONGEST_BACK_OFF)

    async def sleep(self, seconds: float, *, seen: bool) -> bool:
        """As `Session.wait_for_jobs`, but the owner's guidance ends the wait."""
        ended = False
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._cancel_when_told, tasks.cancel_scope)
            ended = bool(self.session and await self.session.wait_for_jobs(seconds, seen=seen))
            tasks.cancel_scope.cancel()
        return ended

    async def close(self) -> None:
        """End the session and all that it started. The next question opens a fresh conversation."""
        process, self._process = self._process, None
        if process:
            await process.close()

    async def leave(self) -> None:
        """Offer the process to the next conversation, if this one has gone well."""
        if self._process and self._answered and not self._resumed:
            process, self._process = self._process, None
            await self._pool.give_back(self._slot, process)

    async def live_session(self) -> Session:
        # One that could not start says why in its turn. To start another would double the wait.
        if self.session and (self.session.alive or not (self.session.session_id or self._resumed)):
            return self.session
        resume = self.session.session_id if self.session else None
        await self.close()
        options = self._options(resume)
        self._counted = 0.0
        self._resumed = resume is not None
        if not self._resumed:
            self.guidance = self._fresh_guidance()
        self._process = await self._pool.take(self._slot, options, self._stamp(options))
        return self._process.session

    async def start_early(self) -> None:
        # A worker is at work here, so a file may go while it is looked at. The process then starts later.
        with suppress(OSError):
            options = self._options(None)
            await self._pool.start_early(self._slot, options, lambda: self._stamp(options))

    def _stamp(self, options: SessionOptions) -> Hashable:
        """A prompt file that has been put right since may have been wrong when the process read it."""
        prompts = (options.system_prompt, options.append_system_prompt)
        written = [prompt.stat().st_ctime_ns for prompt in prompts if isinstance(prompt, Path)]
        return self._place.stamp(), options.model, tuple(written)

    def _options(self, resume: str | None) -> SessionOptions:
        guardrails = self._ledger.brief.guardrails
        of_the_role = self._role.options(guardrails, self._place, self._prompts)
        return replace(
            of_the_role,
            settings={**of_the_role.settings, **_SETTINGS},
            resume=resume,
            login=self._login,
            connectors=guardrails.connectors,
            allow_overage=guardrails.overage == "allow",
            on_activity=self._on_activity,
            on_question=self._pass_on if self._on_question else None,
            # Not the owner's other secrets: a worker that read a file redacted would write it back so.
            redact=_withholding(guardrails.notify),
            may_continue=self._budget.has_room,
            has_budget=self._budget.is_set,
        )

    def _fresh_guidance(self) -> SealedGuidance:
        return SealedGuidance(self._ledger.history, self._item.key if self._item else "")

    async def _cancel_when_told(self, scope: anyio.CancelScope) -> None:
        while not self.guidance.unheard():
            await anyio.sleep(_LISTEN_SECONDS)
        scope.cancel()

    def _must_hear_first(self, reply: Reply) -> bool:
        """Whether the turn was paused for the owner's guidance, or ended without knowing of it."""
        if reply.outcome not in (Outcome.ANSWERED, Outcome.NO_STRUCTURED_REPLY):
            return False
        # The item goes back to its worker in any case, and is then reviewed again.
        if reply.outcome is Outcome.ANSWERED and self._role.reviews and self._item:
            return False
        return bool(self.guidance.unheard())

    def _is_hopeless(self, reply: Reply) -> bool:
        """Whether every other conversation would end the same way."""
        if reply.outcome is Outcome.INVALID_REQUEST:
            # Else the fault is in this conversation, such as words that a content filter objects to.
            return reply.lasting and not self._counted and not self._role.own_model
        never_started = reply.session_id is None and not self._resumed
        return never_started or reply.outcome in (Outcome.NO_LOGIN, Outcome.NO_CREDIT)

    async def _wait_out(self, reply: Reply, back_off: float) -> None:
        cause, why = "outage", one_line(reply.detail, 200)
        if reply.outcome is Outcome.LIMITED and self.session:
            cause, why = "limit", "the subscription's usage limit is reached"
            # A background task would go on calling the model.
            await self.session.settle(0)
        until = max(reply.resets_at or 0, time.time() + back_off)
        self._ledger.record(Waiting(until, cause, why), self._item)
        # A sleeping laptop stops the monotonic clock, so the wall clock is looked at again and again.
        while time.time() < until:
            await anyio.sleep(min(until - time.time(), 5))

    async def _turn(self, text: str, deadline: float) -> Reply:
        if not self._budget.has_room():
            raise self._budget.used_up()
        with self.off_the_clock():
            live = await self.live_session()
        self._ledger.record(TurnStarted(self._role.name, live.session_id), self._item)
        unheard = self.guidance.unheard()
        message = self.guidance.added_to(text, unheard)

        def has_more() -> bool:
            return len(self.guidance.unheard()) > len(unheard)

        reply = await live.turn(message, timeout=max(deadline - self.clock(), 0), pause_if=has_more)
        outcome = reply.outcome.value
        if reply.outcome is Outcome.NO_STRUCTURED_REPLY and has_more():
            outcome = "paused"
        if reply.sent:
            self.guidance.note_sent(unheard)
        self._answered = reply.outcome is Outcome.ANSWERED
        self._ledger.record(TurnEnded(self._role.name, outcome, reply.cost_known), self._item)
        return await to_thread.run_sync(redacted_reply, reply, self._ledger.secrets)

    async def _pass_on(self, question: Question) -> str | None:
        assert self._on_question is not None
        redacted = await to_thread.run_sync(redacted_question, question, self._ledger.secrets)
        return await self._on_question(redacted)

    def _on_activity(self, activity: Activity) -> None:
        match activity:
            case session.Spent(total_usd=total) if total > self._counted:
                self._ledger.record(Spent(self._role.name, total - self._counted), self._item)
                self._counted = total
            case session.ToolCall(tool=tool, input=tool_input):
                self._ledger.tell(Tool(tool, self._subject(tool_input)), self._item)
            case session.Denied(tool=tool, input=tool_input, reason=reason):
                denial = Denied(tool, self._subject(tool_input), self._for_owner(reason))
                self._ledger.record(denial, self._item)

    def _subject(self, tool_input: Mapping[str, Any]) -> str:
        for name in _SUBJECTS:
            if name in tool_input:
                return one_line(self._for_owner(str(tool_input[name])), 300)
        return ""

    def _for_owner(self, text: str) -> str:
        return self._place.for_owner(self._ledger.secrets.redact_at_once(text))


def _withholding(notify: str | None) -> Callable[[str], str]:
    """A webhook's address is its password, and any role can read the file that holds it."""
    addresses = re.findall(r"https?://[^\s'\"]+", notify or "")
    if not addresses:
        return without_seals
    pattern = re.compile("|".join(map(re.escape, addresses)))
    return lambda text: pattern.sub("[withheld]", without_seals(text))
