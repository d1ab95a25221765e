"""One role's session within a run: it counts the cost, and rides out limits and outages."""

import re
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from leopold_driver.brief import Item
from leopold_driver.driver.events import Kind
from leopold_driver.driver.run import Run
from leopold_driver.driver.seats import Seat
from leopold_driver.driver.states import Stop, StopReason
from leopold_driver.prompts import render
from leopold_driver.session import (
    Activity,
    Denied,
    Outcome,
    Reply,
    Session,
    SessionOptions,
    Spent,
    ToolCall,
    error_for,
)
from leopold_driver.text import one_line

Role = Literal["worker", "judge", "reviewer", "scout"]

_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 1.0, 300.0
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description")


@asynccontextmanager
async def converse(
    run: Run, role: Role, item: Item, options: SessionOptions
) -> AsyncIterator["Conversation"]:
    conversation = Conversation(run, role, item, options)
    try:
        yield conversation
        await conversation.leave()
    finally:
        await conversation.close()


class Conversation:
    def __init__(self, run: Run, role: Role, item: Item, options: SessionOptions) -> None:
        self._run = run
        self._role = role
        self._item = item
        self._options = options
        self._place = (role, copy.name if (copy := run.copies.get(item.key)) else None)
        self._seat: Seat | None = None
        self._answered = False
        self._counted = 0.0
        self._resumed = False
        self._off_the_clock = 0.0

    @property
    def session(self) -> Session | None:
        return self._seat.session if self._seat else None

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
        run, back_off, deadline = self._run, _FIRST_BACK_OFF, self.clock() + timeout
        while True:
            counted = run.history.cost_usd
            reply = await self._turn(text, deadline)
            if self._is_hopeless(reply):
                raise Stop(StopReason.ERROR, str(error_for(reply)))
            if reply.outcome is Outcome.OUT_OF_BUDGET:
                raise run.caps.out_of_budget(run.history.cost_usd)
            if reply.outcome not in (Outcome.LIMITED, Outcome.OVERLOADED):
                return reply
            if run.history.cost_usd > counted:
                back_off = _FIRST_BACK_OFF  # The last outage had ended, and this is another.
            with self.off_the_clock():
                await self._wait_out(reply, back_off)
            text = render("carry_on") if reply.sent else text
            back_off = min(back_off * 2, _LONGEST_BACK_OFF)

    async def close(self) -> None:
        """End the session and all that it started. The next question opens a fresh conversation."""
        seat, self._seat = self._seat, None
        if seat:
            await seat.close()

    async def leave(self) -> None:
        """Offer the process to the next conversation, if this one has gone well."""
        if self._seat and self._answered and not self._resumed:
            seat, self._seat = self._seat, None
            await self._run.seats.give_back(self._place, seat)

    def _is_hopeless(self, reply: Reply) -> bool:
        """Whether every other conversation would end the same way."""
        if reply.outcome is Outcome.INVALID_REQUEST:
            # Once the model has answered, the fault is in this conversation, such as an image that it read.
            return not self._counted
        never_started = reply.session_id is None and not self._resumed
        return never_started or reply.outcome in (Outcome.NO_LOGIN, Outcome.NO_CREDIT)

    async def _wait_out(self, reply: Reply, back_off: float) -> None:
        cause, why = "outage", one_line(reply.detail, 200)
        if reply.outcome is Outcome.LIMITED and self.session:
            cause, why = "limit", "the subscription's usage limit is reached"
            # A background task would go on calling the model.
            await self.session.settle(0)
        await self._run.wait_until(max(reply.resets_at or 0, time.time() + back_off), cause, why, self._item)

    async def _turn(self, text: str, deadline: float) -> Reply:
        run = self._run
        if not run.caps.can_spend(run.history.cost_usd):
            raise run.caps.out_of_budget(run.history.cost_usd)
        with self.off_the_clock():
            session = await self.live_session()
        run.ledger.record(Kind.TURN_STARTED, self._item, role=self._role, session=session.session_id)
        reply = await session.turn(text, timeout=max(deadline - self.clock(), 0))
        self._answered = reply.outcome is Outcome.ANSWERED
        run.ledger.record(
            Kind.TURN_ENDED,
            self._item,
            role=self._role,
            outcome=reply.outcome,
            cost_known=reply.cost_known,
        )
        return reply

    async def live_session(self) -> Session:
        if self.session and self.session.alive:
            return self.session
        run, resume = self._run, self.session.session_id if self.session else None
        await self.close()
        options = replace(
            self._options,
            resume=resume,
            allow_overage=run.brief.guardrails.overage == "allow",
            confinement=run.confinement_of(self._item),
            on_activity=self._on_activity,
            redact=_withholding(run.brief.guardrails.notify),
            may_continue=lambda: run.caps.can_spend(run.history.cost_usd),
        )
        self._counted, self._resumed = 0.0, resume is not None
        self._seat = await run.seats.take(self._place, options, run.stamp_of(self._item))
        return self._seat.session

    def _on_activity(self, activity: Activity) -> None:
        ledger = self._run.ledger
        match activity:
            case Spent(total_usd=total) if total > self._counted:
                ledger.record(Kind.SPENT, self._item, role=self._role, usd=total - self._counted)
                self._counted = total
            case ToolCall(tool=tool, input=tool_input):
                ledger.tell(Kind.TOOL, self._item, tool=tool, subject=_subject(tool_input))
            case Denied(tool=tool, input=tool_input, reason=reason):
                ledger.record(Kind.DENIED, self._item, tool=tool, subject=_subject(tool_input), why=reason)


def _withholding(notify: str | None) -> Callable[[str], str] | None:
    """A webhook's address is its password, and any role can read the file that holds it."""
    addresses = re.findall(r"https?://[^\s'\"]+", notify or "")
    return partial(re.compile("|".join(map(re.escape, addresses))).sub, "[withheld]") if addresses else None


def _subject(tool_input: Mapping[str, Any]) -> str:
    return next((one_line(str(tool_input[name]), 300) for name in _SUBJECTS if name in tool_input), "")
