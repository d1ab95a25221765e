"""The hooks by which a session's `Compaction` has its say. A subagent's is left alone."""

from collections.abc import Awaitable, Callable
from typing import Any

from claude_agent_sdk import HookJSONOutput, HookMatcher

from leopold_driver.session.compaction import Compaction, Fullness
from leopold_driver.session.progress import Progress

_NOT_YET: HookJSONOutput = {"decision": "block", "reason": "The conversation is still needed whole."}


def compaction_hooks(
    compaction: Compaction | None, progress: Progress, read_fullness: Callable[[], Awaitable[Fullness | None]]
) -> dict[Any, list[HookMatcher]]:
    if compaction is None:
        return {}

    async def before(event: Any, *_: object) -> HookJSONOutput:
        if event.get("agent_id"):
            return {}
        if progress.aside_tools is not None:
            return _NOT_YET
        if not compaction.is_unwelcome():
            return {}
        fullness = await read_fullness()
        return _NOT_YET if fullness and fullness.can_wait else {}

    async def after(event: Any, *_: object) -> HookJSONOutput:
        if event.get("agent_id"):
            return {}
        afterword = await compaction.afterword()
        return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": afterword}}

    return {
        "PreCompact": [HookMatcher(hooks=[before])],
        "SessionStart": [HookMatcher("compact", hooks=[after])],
    }
