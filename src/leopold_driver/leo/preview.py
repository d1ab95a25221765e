"""What a run would be, for `--dry-run`."""

import os
import re
from collections.abc import Mapping

from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.redaction import REDACTED, redact
from leopold_driver.leo.task_prompt import has_nothing_to_do, instructions_of, prompt_for
from leopold_driver.text import duration

_CLAUDE_CODES = re.compile("ANTHROPIC_|CLAUDE_")
# Any other value may be a secret, whatever its name.
_HARMLESS = re.compile(
    r"LEO_((DEV_)?CHANNELS|RESTRICTED)|PATH|HOME|CLAUDE_(CONFIG_DIR|BASH_\w+|CODE_(USE|DISABLE)_\w+)"
)


def preview(config: Config, task: Task) -> str:
    instructions = instructions_of(task)
    options = prepare_agent(config, task).options
    settings = task.settings
    facts = {
        "task": task.name,
        "workspace": task.workspace,
        "agent file": f"{config.agent_file}{'' if config.agent_file.exists() else ' (missing)'}",
        "MCP config": options.mcp_config,
        "model": settings.model,
        "max_turns": settings.max_turns,
        "timeout": duration(settings.timeout),
        "retries": task.retries,
        "budget_usd": settings.budget_usd,
        "permission_mode": settings.permission_mode,
        "allowed_tools": ", ".join(settings.allowed_tools) or None,
        "disallowed_tools": ", ".join(settings.disallowed_tools) or None,
        "append_system_prompt": settings.append_system_prompt or None,
        "Telegram": _destination(config, task),
    }
    given = options.confinement.environment(os.environ)
    environment = {
        name: value if _HARMLESS.fullmatch(name) else REDACTED
        for name, value in sorted(given.items())
        if name in options.confinement.env or _CLAUDE_CODES.match(name)
    }
    prompt = prompt_for(config, task, instructions)
    parts = [_table(facts, ": "), f"Environment:\n{_table(environment, '=')}", f"Prompt:\n{prompt}"]
    if has_nothing_to_do(task, instructions):
        parts.append("The prompt has nothing to do in it, so a run would call no model.")
    return redact(config, "\n\n".join(parts))


def _destination(config: Config, task: Task) -> str | None:
    if config.telegram is None:
        return None
    topic = f", topic {task.topic or task.topic_id}" if task.topic_id else ""
    return f"chat {task.chat_id or config.telegram.home_chat}{topic}"


def _table(values: Mapping[str, object], between: str) -> str:
    return "\n".join(f"{name}{between}{'none' if value is None else value}" for name, value in values.items())
