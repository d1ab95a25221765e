"""One conversation's line to Claude Code: kept warm, and reopened when its set-up changes."""

import math
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio

from leopold_driver.leo.agent import Agent, prepare_agent
from leopold_driver.leo.chat import asking
from leopold_driver.leo.chat.approvals import DENY, Approvals
from leopold_driver.leo.chat.asking import Questions
from leopold_driver.leo.chat.attachments import send_file_tool
from leopold_driver.leo.chat.briefing import MOST_FOLLOW_UPS
from leopold_driver.leo.chat.display import Display
from leopold_driver.leo.chat.hub import Hub, in_thread
from leopold_driver.leo.chat.ledger import Entry
from leopold_driver.leo.chat.meter import Meter
from leopold_driver.leo.chat.reminders import reminder_tools
from leopold_driver.leo.chat.seats import Seats
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.permissions.policy import Permissions, Ruling
from leopold_driver.prompts import render
from leopold_driver.session import (
    Activity,
    Appeal,
    Denied,
    Outcome,
    Question,
    Reply,
    Session,
    Spent,
    TextDelta,
    ToolCall,
    Verdict,
    start_session,
)
from leopold_driver.telegram import Address
from leopold_driver.text import duration

# Calls that are made together are put to the owner one after another.
_APPEALS_IN_LINE = 6
_ALLOW = "Allow"
_NO_ANSWER = "The owner did not answer in time. Do nothing that depends on the answer, and end your turn."


class Line:
    _permissions: Permissions

    def __init__(self, hub: Hub, address: Address, questions: Questions, seats: Seats) -> None:
        self._hub = hub
        self._address = address
        self._questions = questions
        self._seats = seats
        self._stack = AsyncExitStack()
        self._set_up: object = None
        self._askers = ""
        self._prompt = ""
        """The latest system prompt that the session has been given."""

        self._revision = ""
        self._display = Display(hub, address)
        self._clock = anyio.CancelScope()
        self._one_question = anyio.Lock()
        self._turn = 0
        self._earlier_usd = 0.0
        self._allowance = math.inf
        self.session: Session | None = None
        self.approvals = Approvals()
        self.meter = Meter(hub)
        """For all the sessions that this line has had."""

        self.used_tools = False
        """Whether the session may have left something running."""

    @property
    def asking(self) -> bool:
        return self._one_question.locked()

    def begin(self, batch: Sequence[Entry]) -> None:
        """Grant one turn's budget, which its tries and its background work share."""
        budget = self._hub.config.defaults.budget_usd
        self._turn = batch[0].number
        senders = dict.fromkeys(entry.message.sender for entry in batch)
        self._askers = ", ".join(f"user {sender.id} ({sender.name})" for sender in senders if sender)
        self._allowance = math.inf if budget is None else self.meter.spent_usd + budget

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        self._display = Display(self._hub, self._address)
        async with self._display.showing():
            yield

    async def open(self, resume: str | None, audience: Audience, *, is_follow_up: bool = False) -> Session:
        hub, address = self._hub, self._address
        agent, set_up = await hub.patiently(_prepare, hub.config, audience)
        prompt = agent.definition["prompt"]
        self._permissions = agent.permissions
        if self.session and self.session.alive and set_up == self._set_up:
            if prompt == self._prompt:
                return self.session
            # A new process would end the background work, or know nothing of how it went.
            if is_follow_up or await self.session.has_jobs():
                self._revision = self._prompt = prompt
                return self.session
        await self._hang_up()
        await self._seats.take(self)
        await in_thread(agent.save)
        self._set_up, self._earlier_usd = set_up, self.meter.spent_usd
        self._prompt, self._revision = prompt, ""
        send_file = send_file_tool(hub, address, audience, self._may_read, lambda: self._turn)
        options = replace(
            agent.options,
            policy=self,
            appeal=Appeal(self._appeal, asking.PATIENCE * _APPEALS_IN_LINE),
            own_tools=[send_file, *reminder_tools(hub.load, address, audience, self._ask_owner)],
            resume=resume,
            stream=True,
            # Claude Code's own cap would count the whole conversation.
            budget_usd=None,
            may_continue=lambda: self.meter.spent_usd < self._allowance and self.meter.has_room,
            has_budget=lambda: self._allowance < math.inf or self.meter.has_cap,
            on_activity=self._follow,
            on_question=self._ask,
        )
        self.session = await self._stack.enter_async_context(start_session(options))
        return self.session

    def take_revision(self) -> str:
        """A newer system prompt than the session's process has, which has to go with the next message."""
        revision, self._revision = self._revision, ""
        return revision

    async def turn(self, prompt: str) -> Reply:
        assert self.session
        seconds = self._hub.config.defaults.timeout
        with anyio.move_on_after(seconds) as self._clock:
            return await self.session.turn(prompt)
        await self._hang_up()
        return Reply(Outcome.TIMED_OUT, detail=f"`timeout` is {duration(seconds)}")

    async def close(self) -> None:
        try:
            await self._hang_up()
        finally:
            self._seats.leave(self)

    async def _hang_up(self) -> None:
        self.session, self.used_tools = None, False
        await self._stack.aclose()

    def check(self, tool: str, tool_input: Mapping[str, Any], /) -> Verdict:
        """The session outlives a version of leo.yaml, so it asks here for the latest ruling."""
        return self._permissions.check(tool, tool_input)

    def _follow(self, activity: Activity) -> None:
        match activity:
            case TextDelta(text):
                self._display.text += text
            case Spent(total_usd):
                self.meter.count(self._earlier_usd + total_usd)
            case ToolCall() | Denied():
                self._display.end_passage()
                self.used_tools = True

    @asynccontextmanager
    async def _waiting_for_the_owner(self) -> AsyncIterator[None]:
        """The time that they take is not the turn's."""
        async with self._one_question:
            clock, display = self._clock, self._display
            left = clock.deadline - anyio.current_time()
            clock.deadline, display.paused = math.inf, True
            try:
                yield
            finally:
                clock.deadline, display.paused = anyio.current_time() + left, False

    async def _ask(self, question: Question) -> str:
        async with self._waiting_for_the_owner():
            return await self._questions.relay(self._address, question) or _NO_ANSWER

    async def _choose(self, text: str, labels: Sequence[str]) -> str | None:
        return await self._questions.choose(self._address, text, labels, self._askers)

    async def _ask_owner(self, question: str) -> bool:
        async with self._waiting_for_the_owner():
            return await self._choose(question, (_ALLOW, DENY)) == _ALLOW

    async def _may_read(self, path: Path) -> Verdict:
        fields = {"file_path": str(path)}
        verdict = await in_thread(self.check, "Read", fields)
        if verdict.allowed:
            return verdict
        return await self._appeal("Read", fields, verdict)

    async def _appeal(self, tool: str, fields: Mapping[str, Any], denial: Verdict) -> Verdict:
        if not (isinstance(denial, Ruling) and denial.askable):
            return denial
        async with self._waiting_for_the_owner():
            return await self.approvals.hear(self._hub.config, tool, fields, denial, self._choose)


def _prepare(config: Config, audience: Audience) -> tuple[Agent, object]:
    """The agent, and all about it but its prompt that is fixed when its process starts."""
    agent = prepare_agent(config, audience=audience)
    chat = render("leo_chat_system", follow_ups=MOST_FOLLOW_UPS, audience=audience)
    agent = replace(
        agent, definition=agent.definition | {"prompt": f"{agent.definition['prompt']}\n\n{chat}"}
    )
    options = vars(agent.options) | {"policy": None, "redact": None, "budget_usd": None}
    servers = agent.options.mcp_config
    return agent, (audience, options, agent.definition | {"prompt": None}, servers and servers.read_bytes())
