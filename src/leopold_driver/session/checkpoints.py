"""The points at which Claude Code waits for our word: before each tool call, and before each request."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import anyio
from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookContext,
    HookJSONOutput,
    HookMatcher,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from leopold_driver.processes.errand import run_errand
from leopold_driver.session import own_tools
from leopold_driver.session.activity import Denied, Option, Question, ToolCall
from leopold_driver.session.compaction import Fullness
from leopold_driver.session.compaction_hooks import compaction_hooks
from leopold_driver.session.options import SessionOptions
from leopold_driver.session.policy import Verdict
from leopold_driver.session.progress import Asked, Progress
from leopold_driver.session.reply import Outcome
from leopold_driver.session.watch import Watch

_REPLY_TOOL = "StructuredOutput"
_QUESTION_TOOL = "AskUserQuestion"
_HALTED = "The session was paused before this call ran. If you are asked to go on, you may make it again."
_EXPOSED = "a tool call failed with a secret in its output, which the model must not see"
_HOOK_SECONDS = 60  # What Claude Code allows a hook unless told otherwise.
_CONNECTOR_PREFIX = "mcp__claude_ai_"
_NO_CONNECTORS = (
    "This is one of the owner's claude.ai connectors, which are off unless the owner sets `connectors: on`."
    " Do without it, or say that you need it."
)
_NOT_IN_AN_ASIDE = "That tool is not available in this turn. Do without it."
_NOBODY_TO_ASK = "Nobody can answer a question now. Use your own judgement, and say what you assumed."


class Checkpoints:
    def __init__(
        self,
        options: SessionOptions,
        progress: Progress,
        watch: Watch,
        count: Callable[[], Awaitable[None]],
        read_fullness: Callable[[], Awaitable[Fullness | None]],
    ) -> None:
        self._options = options
        self._progress = progress
        self._watch = watch
        self._count = count
        self._read_fullness = read_fullness
        self._allowed: dict[str | None, Mapping[str, Any]] = {}
        self._ruled: set[str | None] = set()
        self._withheld: list[str] = []
        self.heeded = False
        """Whether Claude Code calls our hooks at all. The first call comes before the first request."""

        self.withholding = False
        """Whether news of background tasks waits for our next turn, instead of starting one."""

    def sdk_options(self) -> ClaudeAgentOptions:
        def always(
            hook: Callable[[Any, str | None, HookContext], Awaitable[HookJSONOutput]],
            timeout: float | None = None,
        ) -> list[HookMatcher]:
            return [HookMatcher(hooks=[hook], timeout=timeout, on_failure="block")]

        appeal = self._options.appeal
        return ClaudeAgentOptions(
            can_use_tool=self._can_use_tool,
            mcp_servers=own_tools.servers(self._options.own_tools),
            hooks={
                "UserPromptSubmit": always(self._before_turn),
                "PreToolUse": always(self._before_tool, appeal.seconds + _HOOK_SECONDS if appeal else None),
                "PostToolUse": always(self._after_tool) if self._options.redact else [],
                "Stop": always(self._before_request),  # A reminder to report may follow.
                "PostToolBatch": always(self._after_batch),  # type: ignore[dict-item]
                **compaction_hooks(self._options.compaction, self._progress, self._read_fullness),
            },
        )

    @property
    def has_news(self) -> bool:
        return bool(self._withheld)

    def forget_news(self) -> None:
        self._withheld.clear()

    async def _may_go_on(self) -> bool:
        await self._count()
        self._progress.check_budget()
        return self._progress.halted is None

    async def _before_turn(self, event: Any, *_: object) -> HookJSONOutput:
        self.heeded = True
        turn = self._progress.turn
        is_held = self.withholding or self._options.holds_news
        if not (turn and turn.sent) and (is_held or not await self._may_go_on()):
            self._withheld.append(event["prompt"])
            return {"decision": "block", "reason": "This will be passed on with the next message."}
        news, self._withheld = "\n\n".join(self._withheld), []
        if not news:
            return {}
        return {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": news}}

    async def _before_request(self, *_: object) -> HookJSONOutput:
        return {} if await self._may_go_on() else {"continue_": False}

    async def _after_batch(self, event: Any, *_: object) -> HookJSONOutput:
        redact = self._options.redact
        for call in event.get("tool_calls", ()):
            # Claude Code applies our settings' deny rules before any hook, so nobody has heard of those.
            if call["tool_use_id"] not in self._ruled and "permissions" in self._options.settings:
                await self._rule(call["tool_name"], call["tool_input"], final=True)
            self._ruled.discard(call["tool_use_id"])
            if redact and _each_text(call.get("tool_response"), redact) != call.get("tool_response"):
                self._progress.abort(Outcome.INTERRUPTED, _EXPOSED)
        if not await self._may_go_on() or self._pauses(event):
            return {"continue_": False}
        return self._advice(event.get("tool_calls", ()))

    def _advice(self, calls: Any) -> HookJSONOutput:
        advise = self._options.advise
        if advise is None:
            return {}
        notes = (advise(call["tool_name"], call["tool_input"], call.get("tool_response")) for call in calls)
        text = "\n".join(dict.fromkeys(filter(None, notes)))
        # The SDK has no type for this event's output.
        output: Any = {"hookEventName": "PostToolBatch", "additionalContext": text}
        return {"hookSpecificOutput": output} if text else {}

    def _pauses(self, event: Any) -> bool:
        """A subagent is left to finish, like any other tool call."""
        turn = self._progress.turn
        if turn is None or not turn.sent or turn.pause_if is None or event.get("agent_id"):
            return False
        turn.paused = bool(turn.pause_if())
        return turn.paused

    async def _before_tool(self, event: Any, call: str | None, _: object) -> HookJSONOutput:
        """Deny here, or else force the call through `can_use_tool`, which allow rules would skip.

        A denial cannot be left to `can_use_tool`: a PermissionRequest hook of the user's may answer first.
        """
        self._ruled.add(call)
        verdict = await self._rule(event["tool_name"], event["tool_input"])
        if verdict.allowed:
            self._allowed[call] = event["tool_input"]
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}}
        return {
            "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny",
                "permissionDecisionReason": verdict.reason,
            }
        }

    async def _after_tool(self, event: Any, *_: object) -> HookJSONOutput:
        assert self._options.redact is not None
        output = _each_text(event["tool_response"], self._options.redact)
        if output == event["tool_response"]:
            return {}
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}}

    async def _can_use_tool(
        self, tool: str, tool_input: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResult:
        # Another hook may have rewritten the call since we saw it.
        if self._allowed.pop(context.tool_use_id, None) != tool_input:
            verdict = await self._rule(tool, tool_input)
            if not verdict.allowed:
                return PermissionResultDeny(message=verdict.reason)
        if tool != _REPLY_TOOL:
            self._progress.tell(ToolCall(tool, tool_input))
            if self._progress.halted:
                return PermissionResultDeny(message=_HALTED)
        return await self._relay(tool_input) if tool == _QUESTION_TOOL else PermissionResultAllow()

    async def _rule(self, tool: str, tool_input: Mapping[str, Any], *, final: bool = False) -> Verdict:
        if tool == _REPLY_TOOL:
            return Verdict(True)
        if not await self._may_go_on():
            return Verdict(False, _HALTED)
        aside_tools = self._progress.aside_tools
        if aside_tools is not None and tool not in aside_tools:
            return Verdict(False, _NOT_IN_AN_ASIDE)
        if any(tool == own.full_name for own in self._options.own_tools):
            return Verdict(True)
        if tool.startswith(_CONNECTOR_PREFIX) and not self._options.connectors:
            self._progress.tell(Denied(tool, tool_input, _NO_CONNECTORS))
            return Verdict(False, _NO_CONNECTORS)
        try:
            check = self._options.policy.check
            verdict = await run_errand(lambda: check(tool, tool_input))
            if not (verdict.allowed or final):
                verdict = await self._appeal(tool, tool_input, verdict)
        except Exception as error:
            verdict = Verdict(False, f"This call could not be checked ({error!r}). Try another way.")
        if not verdict.allowed:
            self._progress.tell(Denied(tool, tool_input, verdict.reason))
        return verdict

    async def _appeal(self, tool: str, tool_input: Mapping[str, Any], denial: Verdict) -> Verdict:
        appeal, progress, turn = self._options.appeal, self._progress, self._progress.turn
        if appeal and turn and turn.aside_tools is None:
            with (
                anyio.move_on_after(appeal.seconds),
                self._watch.unless(lambda: progress.halted or progress.turn is not turn),
            ):
                return await appeal.hear(tool, tool_input, denial)
        return denial

    async def _relay(self, tool_input: dict[str, Any]) -> PermissionResult:
        """Have the task that is taking the turn answer each question."""
        turn = self._progress.turn
        if turn is None or self._options.on_question is None:
            return PermissionResultDeny(message=_NOBODY_TO_ASK)
        questions = [Asked(_question(raw)) for raw in tool_input["questions"]]
        turn.questions += questions
        self._watch.notify()
        await self._watch.until(
            lambda: self._progress.turn is not turn or questions[-1] not in turn.questions
        )
        if any(asked.answer is None for asked in questions):
            return PermissionResultDeny(message=_HALTED)
        answers = {asked.question.text: asked.answer for asked in questions}
        return PermissionResultAllow(updated_input={**tool_input, "answers": answers})


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _question(raw: Mapping[str, Any]) -> Question:
    options = (Option(option["label"], option.get("description", "")) for option in raw.get("options", ()))
    return Question(raw["question"], tuple(options), bool(raw.get("multiSelect")))
