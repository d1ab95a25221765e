"""News for the owner, sent to the brief's `notify`: a URL, a command, or Leo."""

import json
import shlex
import sys
import time
from collections import deque
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import anyio

from leopold_driver.brief import Brief
from leopold_driver.driver.events import Event, Kind
from leopold_driver.driver.run import Run
from leopold_driver.driver.states import State
from leopold_driver.driver.status import Status, command_for, tally
from leopold_driver.processes import run_command
from leopold_driver.processes.errand import run_errand
from leopold_driver.text import one_line

_SEND_SECONDS = 15.0
_LONG_OUTAGE_SECONDS = 120.0
_MOST_ITEMS = 10

News = dict[str, Any]


def news_of(event: Event, brief: Brief) -> News | None:
    data = event.data
    if event.kind == Kind.ITEM_SET_ASIDE and data["state"] == State.PARKED:
        answer = command_for(brief, "answer", event.item, '"…"')
        body = f"{data['text']}\n\n{data['why']}\n\n{answer}"
        question = {"item": event.item, "key": data["key"], "options": data["options"]}
        # A @human item is its own fork.
        question["human"] = data["fork"] == data["text"]
        return _news(brief, "question", f"item {event.item} needs you", body, event.time) | question
    if event.kind == Kind.WAITING and (
        data["cause"] == "limit"
        or (data["cause"] == "outage" and data["until"] - event.time >= _LONG_OUTAGE_SECONDS)
    ):
        return _news(brief, "wait", "waiting", str(event), event.time)
    return None


def closing_news(status: Status, brief: Brief) -> News:
    stuck = [item for item in status.items if item.state in (State.PARKED, State.FAILED, State.PENDING)]
    lines = [f"Item {item.number}, {item.state}: {one_line(item.why, 300)}" for item in stuck[:_MOST_ITEMS]]
    body = "\n".join([status.detail, *lines, command_for(brief, "report")])
    return _news(brief, "end", tally(status), body, time.time()) | {"stop_reason": status.stop_reason}


def _news(brief: Brief, kind: str, title: str, body: str, moment: float) -> News:
    return {
        "title": f"{brief.workspace.name}: {title}",
        "body": body,
        "kind": kind,
        "plan": str(brief.plan_path),
        "time": moment,
    }


class Notifier:
    """Sends in order and in the background. A failure is a notice, and never holds the run up."""

    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        self._queue: deque[News] = deque()
        self._arrived = anyio.Event()
        self._in_outage = False

    def hear(self, event: Event) -> None:
        self._in_outage &= event.kind != Kind.SPENT
        if news := news_of(event, self._brief):
            outage = event.data.get("cause") == "outage"
            if not (outage and self._in_outage):
                self._queue.append(news)
                self._arrived.set()
            self._in_outage |= outage

    async def serve(self, run: Run) -> None:
        while True:
            await self._arrived.wait()
            self._arrived = anyio.Event()
            await self._flush(run)

    async def close(self, run: Run, status: Status, patience: float) -> None:
        self._queue.append(closing_news(status, self._brief))
        with anyio.move_on_after(patience):
            await self._flush(run)

    async def _flush(self, run: Run) -> None:
        while self._queue and (target := self._brief.guardrails.notify):
            # A send that the run's end cuts off is made again: twice is better than never.
            fault = await _send(run, target, json.dumps(self._queue[0]).encode())
            self._queue.popleft()
            if fault:
                run.ledger.tell(Kind.NOTICE, message=f"A notification was not delivered ({fault}).")
        self._queue.clear()


async def _send(run: Run, target: str, payload: bytes) -> str | None:
    """What went wrong, in words that never repeat the target, which may be a secret."""
    to_leo = target.lower() == "leo"
    try:
        if target.lower().startswith(("http://", "https://")):
            await run_errand(lambda: _post(target, payload))
            return None
        if to_leo:
            target = shlex.join([sys.executable, "-P", "-m", "leopold_driver.cli.leo", "notify", "--json"])
        ran = await run_command(
            target,
            cwd=run.brief.workspace,
            timeout=_SEND_SECONDS,
            confinement=run.guard.confinement,
            stdin=payload,
        )
    except HTTPError as error:
        error.close()
        return f"HTTP {error.code}"
    except Exception as error:
        return type(error).__name__
    if ran.passed:
        return None
    if to_leo and ran.output.strip():
        return one_line(ran.output.strip().rpartition("\n")[2], 300).rstrip(".")
    return "the command timed out" if ran.timed_out else f"the command's exit status was {ran.exit_code}"


def _post(url: str, payload: bytes) -> None:
    headers = {"Content-Type": "application/json", "User-Agent": "leopold-driver"}
    urlopen(Request(url, payload, headers), timeout=_SEND_SECONDS).close()
