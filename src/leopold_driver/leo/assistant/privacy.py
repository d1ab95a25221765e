"""Keeping a conversation that was the owner's alone from those who come to read where it is held."""

import time

import anyio

from leopold_driver.leo.assistant import setbacks
from leopold_driver.leo.assistant.history import History
from leopold_driver.leo.assistant.host import Host
from leopold_driver.leo.assistant.place import Place
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.telegram import Outbox

SECOND_LOOK_SECONDS = 1.0


class Privacy:
    def __init__(self, host: Host, place: Place, history: History) -> None:
        self._host = host
        self._place = place
        self._history = history

    async def face_audience(self) -> Audience:
        """Who can read now. A history that was the owner's alone does not go on before anyone else."""
        host, history, memory = self._host, self._history, self._history.memory
        has_private_history = bool(memory.is_private and memory.session_id)
        audience = await self._audience(expect_private=has_private_history)
        if audience.is_private and not memory.is_private:
            await self._take_back()
        elif memory.is_private and memory.active and not audience.is_private:
            if has_private_history:
                await host.patiently(host.store.set_aside, self._place.address, history.memory)
            await history.retire()
            # A newcomer may not be able to see the messages and reports that came before them.
            last_id = await host.patiently(Outbox(host.config.database).last_id)
            history.note(news=last_id, since=time.time())
            await self._place.say(setbacks.NOT_PRIVATE)
        history.note(is_private=audience.is_private)
        return audience

    async def for_readers(self, text: str, written_for: Audience) -> str:
        """Someone may have joined during the turn."""
        if not (text and written_for.is_private) or (await self._audience(expect_private=True)).is_private:
            return text
        await self._place.say_in_private(f"{setbacks.DIVERTED}\n\n{text}")
        return setbacks.SENT_IN_PRIVATE

    async def _audience(self, *, expect_private: bool) -> Audience:
        """Not knowing counts as a no, so a no that would cost something is checked again."""
        audience = await self._place.audience()
        if audience.is_private or not expect_private:
            return audience
        await anyio.sleep(SECOND_LOOK_SECONDS)
        return await self._place.audience()

    async def _take_back(self) -> None:
        host, address = self._host, self._place.address
        earlier = await host.patiently(host.store.kept_aside, address)
        if earlier is None:
            return
        if not earlier.is_stale(host.config):
            await self._history.return_to(earlier)
            await self._place.say(setbacks.PRIVATE_AGAIN)
        await host.patiently(host.store.drop_aside, address)
