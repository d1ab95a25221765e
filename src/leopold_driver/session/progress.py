"""What a session is doing, followed message by message."""

import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from leopold_driver.session.activity import Activity, Question, Spent, TextDelta
from leopold_driver.session.ending import Ending, Frame, Limit
from leopold_driver.session.options import SessionOptions
from leopold_driver.session.refusal import Refusal
from leopold_driver.session.reply import Outcome, Reply
from leopold_driver.session.watch import Watch

# Claude Code retries a refused login like any other fault, as often as the user's settings say.
_MAX_LOGIN_RETRIES = 2


@dataclass(eq=False)
class Asked:
    """A question on its way to the task that is taking the turn."""

    question: Question
    answer: str | None = None


@dataclass
class Turn:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    sent: bool = False
    said: str = ""
    earlier: list[str] = field(default_factory=list)
    refusal: Refusal = field(default_factory=Refusal)
    questions: list[Asked] = field(default_factory=list)
    aborted: bool = False
    """Whether to cut it off now, without waiting for the request or tool under way."""

    pause_if: Callable[[], object] | None = None
    paused: bool = False
    aside_tools: Collection[str] | None = None
    """All that it may call, if it is an aside."""

    withdrawn: bool = False
    ending: Ending | None = None

    def hear(self, said: str) -> None:
        if self.ending:
            return
        if self.said:
            self.earlier.append(self.said)
        self.said = said

    def is_ended_by(self, result: Frame) -> bool:
        named = result.get("user_message_uuids") or [*filter(None, [result.get("user_message_uuid")])]
        # Some errors name no message at all; a background task's turn always names its origin.
        return self.id in named if named else self.sent and not result.get("origin")


class Progress:
    def __init__(self, options: SessionOptions, watch: Watch) -> None:
        self._options = options
        self._watch = watch
        self.turn: Turn | None = None
        self.replying = False
        """Whether the main conversation is in a turn, ours or one that a background task set off."""

        self.idle = True
        self.tasks: dict[str, str] = {}
        """The kind of each background task, by id."""

        self.news_due = False
        """Whether a task has ended since the last turn began, and so may be about to set one off."""

        self.limit: Limit | None = None
        self.halted: Reply | None = None
        """While this is set, no tool runs and no request is sent."""

        self.fault: Exception | None = None
        self.spent = 0.0
        self.spent_before = 0.0
        """What Claude Code's total held at the start, as it may for a resumed conversation."""

        self.uncounted = False
        self.unreadable = ""
        """Why the cost could not be read, if that has ever happened."""

        self.was_reset = False
        self.had_start_hook = False

    def begin_turn(self) -> Turn:
        self.turn, self.halted = Turn(), None
        if self.limit and (self.limit.resets_at or 0) <= time.time():
            self.limit = None
        self._refuse_overage()
        return self.turn

    def halt(self, outcome: Outcome, detail: str = "", resets_at: float | None = None) -> None:
        """Let the request under way finish, so that it is counted, but allow nothing after it."""
        self.halted = self.halted or Reply(outcome, detail=detail, resets_at=resets_at)
        self._watch.notify()

    def abort(self, outcome: Outcome, detail: str = "") -> None:
        if self.turn:
            self.turn.aborted = True
        self.halt(outcome, detail)

    def check_budget(self) -> None:
        budget, may_continue = self._options.budget_usd, self._options.may_continue
        with self._calling_back():
            if (budget is not None and self.spent >= budget) or (may_continue and not may_continue()):
                self.halt(Outcome.OUT_OF_BUDGET)
        self._need_the_cost()

    def lose_count(self, why: str) -> None:
        self.unreadable = self.unreadable or why
        self._need_the_cost()

    def _need_the_cost(self) -> None:
        budget, has_budget = self._options.budget_usd, self._options.has_budget
        with self._calling_back():
            if self.unreadable and (budget is not None or (has_budget and has_budget())):
                self.halt(Outcome.COST_UNKNOWN, self.unreadable)

    def count(self, total_usd: float) -> None:
        if total_usd - self.spent_before > self.spent:
            self.spent = total_usd - self.spent_before
            self.tell(Spent(self.spent))

    @property
    def aside_tools(self) -> Collection[str] | None:
        return self.turn.aside_tools if self.turn else None

    def tell(self, activity: Activity) -> None:
        if self.aside_tools is not None and not isinstance(activity, Spent):
            return
        if self._options.on_activity:
            with self._calling_back():
                self._options.on_activity(activity)

    @contextmanager
    def _calling_back(self) -> Iterator[None]:
        """An owner who cannot record or limit spending must have no more of it: stop, and keep the error."""
        try:
            yield
        except Exception as error:
            self.fault = self.fault or error
            self.abort(Outcome.INTERRUPTED)

    def follow(self, frame: Frame) -> None:
        if frame.get("parent_tool_use_id"):
            return
        match frame:
            case {"type": "system", "subtype": "init"}:
                self.replying, self.news_due = True, False
            case {"type": "system", "subtype": "session_state_changed", "state": state}:
                self.idle = state == "idle"
                self.replying = self.replying and not self.idle
            case {"type": "system", "subtype": "background_tasks_changed", "tasks": tasks}:
                running = {task["task_id"]: task.get("task_type", "") for task in tasks}
                self.news_due |= bool(self.tasks.keys() - running.keys())
                self.tasks = running
            case {"type": "system", "subtype": "api_retry", "error": "authentication_failed"}:
                if frame.get("attempt", 0) > _MAX_LOGIN_RETRIES:
                    if self.turn:
                        self.turn.refusal = Refusal(frame["error"], frame.get("error_status"))
                    self.abort(Outcome.NO_LOGIN, f"the API refused it with HTTP {frame.get('error_status')}")
            case {"type": "system", "subtype": "hook_started", "hook_event": "SessionStart"}:
                self.had_start_hook = True
            case {"type": "conversation_reset"}:
                self.was_reset = True
            case {"type": "rate_limit_event", "rate_limit_info": info}:
                self.limit = Limit.read(info)
                self._refuse_overage()
            case {"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": text}}}:
                self.tell(TextDelta(text))
            case {"type": "assistant", "message": {"content": blocks}} if self.turn and self.turn.sent:
                self.turn.refusal = Refusal.read(frame)
                said = "".join(block["text"] for block in blocks if block.get("type") == "text")
                if said and not self.turn.refusal.kind:
                    self.turn.hear(said)
            case {"type": "command_lifecycle", "state": "cancelled" | "discarded", "command_uuid": message}:
                if self.turn and self.turn.id == message:
                    self.turn.withdrawn = True
            case {"type": "result"}:
                self._take_result(frame)

    def _take_result(self, result: Frame) -> None:
        self.replying = False
        total = result.get("total_cost_usd")
        if isinstance(total, int | float):
            self.count(total)
        else:
            self.lose_count("a turn's result had no figure")
        refused = self.halted and self.halted.outcome is Outcome.NO_LOGIN
        if result.get("terminal_reason") == "aborted_streaming" and not refused:
            self.uncounted = True
        if (turn := self.turn) and turn.ending is None:
            if turn.is_ended_by(result):
                turn.ending = Ending(result, turn.said, turn.refusal, self.limit, self.halted)
            else:
                turn.said, turn.earlier, turn.refusal = "", [], Refusal()

    def _refuse_overage(self) -> None:
        if self.limit and self.limit.overage and not self._options.allow_overage:
            self.halt(Outcome.LIMITED, "more requests would be paid overage", self.limit.resets_at)
