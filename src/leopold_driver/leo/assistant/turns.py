"""A conversation's turns: from a request, through as many tries as it takes, to the answer."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import anyio

from leopold_driver.leo.archive import Said
from leopold_driver.leo.assistant import archiving, news, setbacks
from leopold_driver.leo.assistant.history import History
from leopold_driver.leo.assistant.host import Host, log
from leopold_driver.leo.assistant.kept_session import KeptSession
from leopold_driver.leo.assistant.place import Place, Request
from leopold_driver.leo.assistant.privacy import Privacy
from leopold_driver.leo.assistant.quiet import stays_quiet
from leopold_driver.leo.assistant.recording import recording_chat
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.session import Outcome, Reply


@dataclass(frozen=True)
class Answer:
    text: str = ""
    """What to say. If the turn failed, it ends with why."""

    has_failed: bool = False
    may_go_on: bool = False
    """Whether all that stopped it is a cap on one turn."""


class Turns:
    def __init__(self, host: Host, place: Place, kept: KeptSession, history: History) -> None:
        self._host = host
        self._place = place
        self._kept = kept
        self._history = history
        self._privacy = Privacy(host, place, history)
        self.is_paused = False

    async def take(self, request: Request) -> Answer:
        place, kept, history = self._place, self._kept, self._history
        if request.is_from_person:
            kept.meter.begin_turn()
        if history.memory.session_id and history.memory.is_stale(self._host.config):
            await place.say(setbacks.STALE)
            await history.retire()
        said: dict[str, Said] | None = None
        earlier: list[Outcome] = []
        while True:
            refusal = await kept.meter.refusal()
            if refusal:
                return await self._refuse(request, refusal)
            async with kept.working(), request.trying():
                audience = await self._privacy.face_audience()
                await history.forget_if_ended()
                fresh = history.memory.session_id is None
                if said is None:
                    said = await request.read(audience, history.memory)
                    await archiving.keep(self._host, said)
                if not said and (request.is_from_person or fresh):
                    return Answer()
                reply = await self._try(request, said, audience, again=bool(earlier) or request.was_cut_off)
            await self._clear_up_after(reply)
            zone = self._host.config.timezone
            retry = setbacks.retry_for(reply, earlier, fresh=fresh, now=time.time(), zone=zone)
            if retry is None or retry.seconds > place.longest_pause:
                return await self._answer(request, reply, audience)
            earlier.append(reply.outcome)
            if retry.notice:
                await place.say(retry.notice)
            await self._pause(request, retry.seconds)

    async def _refuse(self, request: Request, refusal: str) -> Answer:
        audience = await self._place.audience()
        text = setbacks.no_budget(refusal, is_private=audience.is_private, asked=request.is_from_person)
        return Answer(text, has_failed=True)

    async def _try(
        self, request: Request, said: Mapping[str, Said], audience: Audience, *, again: bool
    ) -> Reply:
        host, kept, history, address = self._host, self._kept, self._history, self._place.address
        session = await kept.open(history.memory.session_id, audience, is_follow_up=not said)
        if not session.alive and history.memory.session_id:
            session = await kept.open(None, audience)
            # If a new one will not start either, the fault is not the old conversation's.
            if session.alive:
                history.wipe()
                await self._place.say(setbacks.LOST)
        unseen = await host.patiently(news.unseen, host.config, address, audience, history.memory)
        prompt = await request.prompt(audience, unseen, revised=kept.take_revision(), again=again)
        messages = [each.text for each in said.values()]
        recap = await history.hand_over.begin_turn(history.memory, audience, messages, unseen)
        stored = history.memory.session_id
        history.note(session_id=session.session_id or stored, active=time.time(), is_saved=False)
        # After a kill, the next try has to see what this one did, and for whom.
        await history.remember()
        async with recording_chat(host, address, is_private=audience.is_private):
            reply = await kept.turn(f"{recap}\n\n{prompt}".lstrip())
        history.hand_over.turn_usd = reply.cost_usd
        if not reply.sent:
            # A new conversation has still to be given the recap.
            history.note(session_id=stored)
        history.note(active=time.time())
        if reply.outcome is Outcome.ANSWERED:
            history.note(news=unseen.last_id)
        return reply

    async def _clear_up_after(self, reply: Reply) -> None:
        if reply.outcome is not Outcome.ANSWERED:
            log.warning("A turn ended as %s: %s", reply.outcome, reply.detail)
        if reply.outcome is Outcome.CONTEXT_FULL:
            await self._history.forget()
        elif reply.outcome is Outcome.NO_LOGIN:
            await self._kept.close()  # Only a new process reads the login again.

    async def _answer(self, request: Request, reply: Reply, audience: Audience) -> Answer:
        if stays_quiet(reply, audience):
            return Answer()
        history, has_room = self._history, self._kept.meter.has_room
        text = setbacks.in_words(reply, asked=request.is_from_person, has_room=has_room)
        text = redact(self._host.config, text)
        readable = await self._privacy.for_readers(text, audience)
        history.note(answer=archiving.pack_answer(self._place.address, request.key, text, history.memory))
        return Answer(
            readable,
            has_failed=reply.outcome is not Outcome.ANSWERED,
            may_go_on=setbacks.may_go_on(reply, has_room=has_room),
        )

    async def _pause(self, request: Request, seconds: float) -> None:
        """By the wall clock, which runs on while the machine sleeps. It holds no process meanwhile."""
        await request.note_pause()
        await self._kept.close()
        await self._history.remember()
        self.is_paused, until = True, time.time() + seconds
        try:
            while (left := until - time.time()) > 0:
                await anyio.sleep(min(left, 60))
        finally:
            self.is_paused = False
