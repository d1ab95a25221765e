"""What a session may do, and putting the rest to the owner, one question at a time."""

import math
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio

from leopold_driver.leo.assistant.approvals import DENY, Approvals
from leopold_driver.leo.assistant.host import Host, in_thread
from leopold_driver.leo.assistant.place import Place
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.permissions.policy import Permissions, Ruling
from leopold_driver.session import Question, Verdict

_ALLOW = "Allow"
_NO_ANSWER = (
    "The owner did not answer in time or was away. Do nothing that depends on the answer, and end your turn."
)
_NOT_PRIVATE = "It was not asked, since others may be able to read here now. End your turn with the question."


class Consent:
    permissions: Permissions
    audience: Audience
    """Those for whom the session writes."""

    def __init__(self, host: Host, place: Place) -> None:
        self._host = host
        self._place = place
        self._one_question = anyio.Lock()
        self.approvals = Approvals()
        self.clock = anyio.CancelScope()
        """The turn's time limit, which stands still while the owner is asked."""

    @property
    def is_asking(self) -> bool:
        return self._one_question.locked()

    def check(self, tool: str, tool_input: Mapping[str, Any], /) -> Verdict:
        """The session outlives a version of leo.yaml, so it asks here for the latest ruling."""
        return self.permissions.check(tool, tool_input)

    async def ask(self, question: Question) -> str:
        async with self._waiting_for_the_owner():
            if self.audience.is_private and not (await self._place.audience()).is_private:
                return _NOT_PRIVATE
            return await self._place.ask(question) or _NO_ANSWER

    async def ask_owner(self, question: str) -> bool:
        async with self._waiting_for_the_owner():
            return await self._place.choose(question, (_ALLOW, DENY)) == _ALLOW

    async def may_read(self, path: Path) -> Verdict:
        fields = {"file_path": str(path)}
        verdict = await in_thread(self.check, "Read", fields)
        if verdict.allowed:
            return verdict
        return await self.appeal("Read", fields, verdict)

    async def appeal(self, tool: str, fields: Mapping[str, Any], denial: Verdict) -> Verdict:
        if not (isinstance(denial, Ruling) and denial.askable):
            return denial
        host, place = self._host, self._place
        async with self._waiting_for_the_owner():
            # A rule may have been allowed for good since the turn began.
            await host.reload()
            return await self.approvals.hear(host.config, tool, fields, denial, place.choose, place.say)

    @asynccontextmanager
    async def _waiting_for_the_owner(self) -> AsyncIterator[None]:
        async with self._one_question:
            clock = self.clock
            left = clock.deadline - anyio.current_time()
            clock.deadline = math.inf
            try:
                yield
            finally:
                clock.deadline = anyio.current_time() + left
