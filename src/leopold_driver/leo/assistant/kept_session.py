"""One conversation's Claude Code: kept warm, and reopened when its set-up changes."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import anyio

from leopold_driver.leo.agent import Agent, prepare_agent
from leopold_driver.leo.assistant.consent import Consent
from leopold_driver.leo.assistant.draft import Draft
from leopold_driver.leo.assistant.host import Host, in_thread
from leopold_driver.leo.assistant.meter import Meter
from leopold_driver.leo.assistant.model_choice import give_up_model
from leopold_driver.leo.assistant.own_tools import own_tools
from leopold_driver.leo.assistant.place import PATIENCE, Place
from leopold_driver.leo.assistant.process_pool import ProcessPool
from leopold_driver.leo.config import Config
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.permissions.rules import not_disallowed
from leopold_driver.leo.preferences.model import chosen_model
from leopold_driver.session import (
    Activity,
    Appeal,
    Compaction,
    Denied,
    Outcome,
    Reply,
    Session,
    SessionOptions,
    Spent,
    TextDelta,
    ToolCall,
    start_session,
)
from leopold_driver.text import duration

# Calls that are made together are put to the owner one after another.
_APPEALS_IN_LINE = 6


class KeptSession:
    def __init__(self, host: Host, place: Place, pool: ProcessPool) -> None:
        self._host = host
        self._place = place
        self._pool = pool
        self._stack = AsyncExitStack()
        self._set_up: object = None
        self._choices: object = None
        """The model and the skills, which a process also keeps from its start."""

        self._model: str | None = None
        """The one that /model chose."""

        self._prompt = ""
        """The latest system prompt that the session has been given."""

        self._revision = ""
        self._draft = Draft()
        self._earlier_usd = 0.0
        self.session: Session | None = None
        self.compaction: Compaction | None = None
        self.consent = Consent(host, place)
        self.meter = Meter(host)
        """For all the processes that it has had."""

        self.used_tools = False
        """Whether the session may have left something running."""

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        self._draft = Draft()
        async with self._place.showing(self._draft):
            yield

    async def open(self, resume: str | None, audience: Audience, *, is_follow_up: bool = False) -> Session:
        host = self._host
        agent, set_up = await host.patiently(_prepare, host.config, self._place, audience)
        prompt = agent.definition["prompt"]
        self.consent.permissions, self.consent.audience = agent.permissions, audience
        model = await host.patiently(chosen_model, host.config, self._place.address)
        choices = (model, agent.skills)
        is_set_up = set_up == self._set_up and (is_follow_up or choices == self._choices)
        if self.session and self.session.alive and is_set_up:
            if prompt == self._prompt:
                return self.session
            # A new process would end the background work, or know nothing of how it went.
            if is_follow_up or await self.session.has_jobs():
                self._revision = self._prompt = prompt
                return self.session
        await self._end_process()
        await self._pool.take(self)
        await in_thread(agent.save)
        self._set_up, self._earlier_usd = set_up, self.meter.spent_usd
        self._prompt, self._revision = prompt, ""
        self._model, self._choices = model, choices
        self.session = await self._stack.enter_async_context(
            start_session(self._options(agent, audience, resume))
        )
        return self.session

    def _options(self, agent: Agent, audience: Audience, resume: str | None) -> SessionOptions:
        tools = own_tools(self._host, self._place, audience, self.consent)
        return replace(
            agent.options,
            policy=self.consent,
            model=self._model or agent.options.model,
            appeal=Appeal(self.consent.appeal, PATIENCE * _APPEALS_IN_LINE),
            own_tools=not_disallowed(tools, agent.settings.disallowed_tools),
            resume=resume,
            compaction=self.compaction,
            stream=True,
            # Nobody would see the answer of a turn that it started by itself.
            holds_news=True,
            # Claude Code's own cap would count the whole conversation.
            budget_usd=None,
            may_continue=self.meter.may_continue,
            has_budget=self.meter.has_budget,
            on_activity=self._follow,
            on_question=self.consent.ask,
        )

    def take_revision(self) -> str:
        """A newer system prompt than the session's process has, which has to go with the next message."""
        revision, self._revision = self._revision, ""
        return revision

    async def turn(self, prompt: str) -> Reply:
        reply = await self._turn_in_time(prompt)
        if self._model and reply.lasting and "model" in reply.detail.lower():
            return await give_up_model(self._host, self._place.address, self._model, reply)
        return reply

    async def _turn_in_time(self, prompt: str) -> Reply:
        assert self.session
        seconds = self._host.config.defaults.timeout
        with anyio.move_on_after(seconds) as self.consent.clock:
            return await self.session.turn(prompt)
        await self._end_process()
        return Reply(Outcome.TIMED_OUT, detail=f"`timeout` is {duration(seconds)}")

    async def close(self) -> None:
        try:
            await self._end_process()
        finally:
            self._pool.leave(self)

    async def close_for_good(self) -> None:
        try:
            await self.close()
        finally:
            await self.meter.record_in_parting()

    async def _end_process(self) -> None:
        self.session, self.used_tools = None, False
        await self._stack.aclose()

    def _follow(self, activity: Activity) -> None:
        match activity:
            case TextDelta(text):
                self._draft.add(text)
            case Spent(total_usd):
                self.meter.count(self._earlier_usd + total_usd)
            case ToolCall() | Denied():
                self._draft.end_passage()
                self.used_tools = True


def _prepare(config: Config, place: Place, audience: Audience) -> tuple[Agent, object]:
    """The agent, and all about it but its prompt that is fixed when its process starts."""
    agent = prepare_agent(config, audience=audience)
    prompt = f"{agent.definition['prompt']}\n\n{place.guide(audience)}"
    agent = replace(agent, definition=agent.definition | {"prompt": prompt})
    if not place.address.chat_id:
        # Each terminal is a process of its own, which may start just as the chat writes its file.
        file = config.state / "agents" / f"terminal-{place.address.topic or 0}.json"
        agent = replace(agent, options=replace(agent.options, agents_file=file))
    options = vars(agent.options) | {"policy": None, "redact": None, "budget_usd": None}
    options["own_tools"] = agent.settings.disallowed_tools
    servers = agent.options.mcp_config
    return agent, (audience, options, agent.definition | {"prompt": None}, servers and servers.read_bytes())
