"""What a run would be, for `--dry-run`."""

import os
import re
from collections.abc import Mapping

from leopold_driver.leo.agent import prepare_agent
from leopold_driver.leo.config.redaction import REDACTED, redact
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.delivery import address_of
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience, is_owner
from leopold_driver.leo.tasks.prompt import has_nothing_to_do, instructions_of, prompt_for
from leopold_driver.text import duration

_CLAUDE_CODES = re.compile("ANTHROPIC_|CLAUDE_")
# Any other value may be a secret, whatever its name.
_HARMLESS = re.compile(
    r"LEO_((DEV_)?CHANNELS|RESTRICTED)|PATH|HOME|CLAUDE_(CONFIG_DIR|BASH_\w+|CODE_(USE|DISABLE)_\w+)"
)


def preview(config: Config, task: Task) -> str:
    if not task.calls_model:
        return _without_model(config, task)
    audience = _likely_audience(config, task)
    agent = prepare_agent(config, task, audience)
    options, settings = agent.options, agent.settings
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
        "precheck": task.precheck,
        "sources": "its MCP servers" if task.sources is None else ", ".join(task.sources) or None,
        "Telegram": _destination(config, task),
        "read by": audience.readers,
    }
    given = options.confinement.environment(os.environ)
    environment = {
        name: value if _HARMLESS.fullmatch(name) else REDACTED
        for name, value in sorted(given.items())
        if name in options.confinement.env or _CLAUDE_CODES.match(name)
    }
    prompt = prompt_for(config, task, instructions_of(config, task), audience)
    parts = [_table(facts, ": "), f"Environment:\n{_table(environment, '=')}", f"Prompt:\n{prompt}"]
    if not audience.is_private and not audience.chat_id.isdigit():
        parts.append("If you are alone in that chat, a run is also told of your private chat and reports.")
    if has_nothing_to_do(task):
        parts.append("The prompt has nothing to do in it, so a run would call no model.")
    return redact(config, "\n\n".join(parts))


def _likely_audience(config: Config, task: Task) -> Audience:
    """Only a run asks Telegram who is in a group."""
    chat_id = config.telegram and address_of(config.telegram, task).chat_id
    if not chat_id or is_owner(config, chat_id):
        return OWNER_ALONE
    readers = f"whoever is in chat {chat_id} (a run asks Telegram whether that is the owner alone)"
    return Audience(chat_id, False, readers)


def _without_model(config: Config, task: Task) -> str:
    facts = {
        "task": task.name,
        "workspace": task.workspace,
        "timeout": duration(task.settings.timeout),
        "precheck": task.precheck,
        "Telegram": _destination(config, task),
    }
    work = f"Command:\n{task.command}" if task.message is None else f"Message:\n{task.message}"
    return redact(config, f"{_table(facts, ': ')}\n\n{work}\n\nA run would call no model.")


def _destination(config: Config, task: Task) -> str | None:
    if config.telegram is None:
        return None
    topic = f", topic {task.topic or task.topic_id}" if task.topic_id else ""
    return f"chat {task.chat_id or config.telegram.home_chat}{topic}"


def _table(values: Mapping[str, object], between: str) -> str:
    return "\n".join(f"{name}{between}{'none' if value is None else value}" for name, value in values.items())
