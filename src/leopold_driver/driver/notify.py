"""News for the owner, sent to the brief's `notify`: a URL, a command, or Leo."""

import json
import shlex
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

import anyio

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.records import Event, ItemSetAside, Notice, Spent, Waiting
from leopold_driver.driver.report.status import Status, tally
from leopold_driver.driver.states import State
from leopold_driver.driver.webhook import post
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.driver.workspace.place import confinement_behind
from leopold_driver.gate.lock import Barrier
from leopold_driver.processes import Confinement, run_command
from leopold_driver.processes.errand import run_errand
from leopold_driver.text import one_line

_SEND_SECONDS = 15.0
_LONG_OUTAGE_SECONDS = 120.0
_MOST_ITEMS = 10

News = dict[str, Any]


def news_of(event: Event, brief: Brief) -> News | None:
    if isinstance(event, ItemSetAside) and event.state is State.PARKED:
        answer = brief.command("answer", event.item, '"…"')
        body = f"{event.text}\n\n{event.why}\n\n{answer}"
        # A @human item is its own fork.
        question = {
            "item": event.item,
            "key": event.key,
            "options": event.options,
            "human": event.fork == event.text,
        }
        return _news(brief, "question", f"item {event.item} needs you", body, event.time) | question
    if isinstance(event, Waiting):
        is_long_outage = event.cause == "outage" and event.until - event.time >= _LONG_OUTAGE_SECONDS
        if event.cause == "limit" or is_long_outage:
            return _news(brief, "wait", "waiting", str(event), event.time)
    return None


def closing_news(status: Status, brief: Brief) -> News:
    stuck = [item for item in status.items if item.state in (State.PARKED, State.FAILED, State.PENDING)]
    lines = [f"Item {item.number}, {item.state}: {one_line(item.why, 300)}" for item in stuck[:_MOST_ITEMS]]
    body = "\n".join([status.detail, *lines, brief.command("report")])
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

    def connect(self, ledger: Ledger, barrier: Barrier) -> None:
        """Until this is called, news only gathers."""
        self._ledger = ledger
        self._confinement = confinement_behind(barrier)

    def hear(self, event: Event) -> None:
        if isinstance(event, Spent):
            self._in_outage = False
        news = news_of(event, self._brief)
        if news is None:
            return
        if isinstance(event, Waiting) and event.cause == "outage":
            if self._in_outage:
                return
            self._in_outage = True
        self._queue.append(news)
        self._arrived.set()

    async def serve(self) -> None:
        while True:
            await self._arrived.wait()
            self._arrived = anyio.Event()
            await self._flush()

    async def close(self, status: Status, patience: float) -> None:
        self._queue.append(closing_news(status, self._brief))
        with anyio.move_on_after(patience):
            await self._flush()

    async def _flush(self) -> None:
        target = self._brief.guardrails.notify
        while target and self._queue:
            # A send that the run's end cuts off is made again: twice is better than never.
            fault = await _send(target, self._queue[0], self._brief.workspace, self._confinement)
            self._queue.popleft()
            if fault:
                self._ledger.tell(Notice(f"A notification was not delivered ({fault})."))
        self._queue.clear()


async def _send(target: str, news: News, cwd: Path, confinement: Confinement) -> str | None:
    """What went wrong, in words that never repeat the target, which may be a secret."""
    to_leo = target.lower() == "leo"
    try:
        if target.lower().startswith(("http://", "https://")):
            await run_errand(lambda: post(target, news, _SEND_SECONDS))
            return None
        if to_leo:
            target = shlex.join([sys.executable, "-P", "-m", "leopold_driver.cli.leo", "notify", "--json"])
        ran = await run_command(
            target, cwd=cwd, timeout=_SEND_SECONDS, confinement=confinement, stdin=json.dumps(news).encode()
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
