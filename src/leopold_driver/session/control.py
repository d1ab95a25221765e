"""What we say to Claude Code behind the SDK's back. None of it is documented, so check it on each upgrade."""

import json
import math
import os
import re
import uuid
from collections.abc import Callable
from contextlib import suppress

import anyio
import psutil

from leopold_driver.session.activity import Server
from leopold_driver.session.compaction import Fullness
from leopold_driver.session.ending import Frame
from leopold_driver.session.process import ClaudeProcess
from leopold_driver.session.watch import Watch
from leopold_driver.session.wire import Wire
from leopold_driver.text import duration, one_line

ANSWER_SECONDS = 10.0  # For a control request, which normally takes a millisecond.
STOP_SECONDS = 3.0  # For work to stop when told to, before the process is killed.
CLEAR = "clear"
_START_SECONDS = 300.0  # Less than Claude Code gives a hook, after which it would go on without a word.
_START_VARIABLE = "CLAUDE_CODE_STREAM_CLOSE_TIMEOUT"
_MOST_SILENCES = 3
_AMOUNT = re.compile(r"\$(\d[\d,]*\.\d+)")


class UnreadableCostError(Exception):
    """Claude Code does not give its running total in the way that we know."""


class ControlledWire(Wire):
    """The SDK gets the control messages, which drive its hooks and permissions; `on_frame` gets the rest."""

    def __init__(self, process: ClaudeProcess, watch: Watch, on_frame: Callable[[Frame], None]) -> None:
        super().__init__(process, watch)
        self._on_frame = on_frame
        self._responses: dict[str, Frame | None] = {}
        self._greeting_sent = False
        self._greeted = False
        self._silences = 0
        self.remedy = ""
        """What the owner can do about `ended`, where we know."""

    async def say(self, message_id: str, text: str) -> None:
        """As text alone: no `@file` is pulled in, and no `/command` runs."""
        message = {"role": "user", "content": text}
        await self._send({"type": "user", "uuid": message_id, "message": message, "client_composed": True})

    async def clear(self, message_id: str) -> None:
        message = {"role": "user", "content": f"/{CLEAR}"}
        await self._send({"type": "user", "uuid": message_id, "message": message})

    async def interrupt(self, *, cancel_queued: bool) -> None:
        await self._request("interrupt", math.inf, cancel_queued=cancel_queued)

    async def stop_task(self, task: str) -> None:
        await self._request("stop_task", math.inf, task_id=task)

    async def list_skills(self) -> tuple[str, ...]:
        listing = await self._request("reload_skills", ANSWER_SECONDS) or {}
        return tuple(skill["name"] for skill in listing.get("skills", ()))

    async def list_servers(self) -> list[Server]:
        listing = await self._request("mcp_status", ANSWER_SECONDS) or {}
        servers = listing.get("mcpServers", ())
        return [Server(each["name"], each["status"], each.get("error") or "") for each in servers]

    async def read_fullness(self) -> Fullness | None:
        """Only the summary is made locally: the full answer has the API count each part."""
        return Fullness.read(await self._request("get_context_usage", ANSWER_SECONDS, detail="summary"))

    async def read_total(self, timeout: float, *, subscription: bool) -> float | None:
        """Claude Code's running total in dollars. None if it is slow to say, or gone."""
        silences = self._silences
        if subscription:
            # With this login `get_usage` also fetches the plan's limits from the API, far too much for every
            # tool call. The cost summary is made locally, and starts with the total to the nearest cent.
            answer = await self._request("get_session_cost", timeout)
        else:
            answer = await self._request("get_usage", timeout, skip_behaviors=True)
        if answer is not None:
            self._silences = 0
            return _total_in(answer)
        if self.ended or timeout < ANSWER_SECONDS:
            return None
        self._silences = silences + 1  # Requests that one stall holds up together count once.
        if self._silences >= _MOST_SILENCES:
            raise UnreadableCostError(f"{_MOST_SILENCES} requests for it in a row went unanswered")
        return None

    async def write(self, data: str) -> None:
        """The SDK's first message is answered only after the SessionStart hooks, and it allows them 60 s.

        Its clock starts when this returns, so the waiting is done here.
        """
        is_greeting, self._greeting_sent = not self._greeting_sent, True
        await super().write(data)
        if is_greeting:
            await self._wait_for_start()

    async def _wait_for_start(self) -> None:
        seconds = max(_START_SECONDS, int(os.environ.get(_START_VARIABLE, "0")) / 1000)
        with anyio.move_on_after(seconds):
            await self._watch.until(lambda: self._greeted or self.ended)
            return
        hooks = await anyio.to_thread.run_sync(self._running_start_hooks)
        if not hooks:
            self.end(f"it did not start in {duration(seconds)}")
            return
        self.remedy = (
            "Mend that hook, or give it a `timeout` in Claude Code's settings, after which it is skipped."
            f" To wait longer, set {_START_VARIABLE}, in milliseconds."
        )
        named = " and ".join(f"`{one_line(hook, 200)}`" for hook in hooks)
        self.end(f"the SessionStart hook {named} had not ended after {duration(seconds)}")

    def _running_start_hooks(self) -> list[str]:
        """Claude Code's messages do not give a hook's command, but its process does."""
        commands = []
        for process in self.descendants():
            with suppress(psutil.Error):
                is_its_child = psutil.Process(process.ppid()).cmdline()[:1] == [self._process.program]
                if is_its_child and "sessionstart" in process.environ().get("CLAUDE_ENV_FILE", ""):
                    commands.append(" ".join(process.cmdline()).removeprefix("/bin/sh -c "))
        return commands

    async def _send(self, frame: Frame) -> None:
        await super().write(json.dumps(frame) + "\n")

    async def _request(self, subtype: str, timeout: float, **fields: object) -> Frame | None:
        """Empty if it is refused, and None if no answer comes."""
        key = uuid.uuid4().hex
        self._responses[key] = None
        try:
            with anyio.move_on_after(timeout), self._watch.unless(lambda: self.ended):
                request = {"subtype": subtype, **fields}
                await self._send({"type": "control_request", "request_id": key, "request": request})
                await self._watch.until(lambda: self._responses[key] is not None)
            return self._responses[key]
        finally:
            del self._responses[key]

    def route(self, frame: Frame) -> bool:
        kind = frame.get("type", "")
        if kind == "control_response" and (key := frame["response"].get("request_id")) in self._responses:
            self._responses[key] = frame["response"].get("response") or {}
        elif kind.startswith("control_"):
            self._greeted |= kind == "control_response"
            return True
        elif not self._killed:
            self._on_frame(frame)
        return False


def _total_in(answer: Frame) -> float:
    match answer:
        case {"session": {"total_cost_usd": int() | float() as total}}:
            return total
        case {"text": str(summary)} if amount := _AMOUNT.search(summary):
            return float(amount[1].replace(",", ""))
    raise UnreadableCostError("asked for its running total, it gave no figure")
