"""Claude Code's command line and environment."""

import json
import os
import shutil
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pathlib import Path

from leopold_driver.session.options import OWN_SERVER, SessionOptions

# Claude Code's own ten retries take three minutes, even for a bad key, and its reason comes only after the
# last. Two ride out a blip or a token refresh; longer waits are for the caller, who can show and stop them.
# With TMPDIR unset, `rm -r $TMPDIR/x` would mean something other than what the gate took it for.
_DEFAULTS = {"CLAUDE_CODE_MAX_RETRIES": "2", "TMPDIR": "/tmp"}
# These describe an agent that we may have been started from. The last makes gstack answer its own questions.
_NOT_INHERITED = ("CLAUDECODE", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "OPENCLAW_SESSION")
# Bare mode skips every hook, ours too, and a settings file can turn it on. These settings outrank the user's.
_FIXED = {"CLAUDE_CODE_SIMPLE": "0"}
# Without alwaysLoad the model would see only the tools' names, and have to search for the rest.
_OWN_SERVERS = {"mcpServers": {OWN_SERVER: {"type": "sdk", "name": OWN_SERVER, "alwaysLoad": True}}}


def arguments(options: SessionOptions, session_id: str) -> list[str]:
    schema = options.reply_type and json.dumps(options.reply_type.model_json_schema())
    values = {
        "input-format": "stream-json",
        "output-format": "stream-json",
        "permission-prompt-tool": "stdio",
        "permission-mode": "default",  # Whatever mode the user's settings name.
        "settings": json.dumps(_settings(options)),
        "agent": options.agent,
        "agents": options.agents_file,
        "resume" if options.resume else "session-id": session_id,
        "model": options.model or None,
        "effort": options.effort,
        **_text_or_file("system-prompt", options.system_prompt),
        **_text_or_file("append-system-prompt", options.append_system_prompt or None),
        # A resumed conversation would keep its first system prompt, and miss each edit to the agent.
        "system-prompt-snapshot": "off" if options.agent else None,
        "tools": None if options.tools is None else ",".join(options.tools),
        "disallowedTools": ",".join(options.disallowed_tools) or None,
        # Naming them puts them on offer. It allows nothing, since our hook still rules on each call.
        "allowedTools": "Grep,Glob" if options.search_tools else None,
        "json-schema": schema,
        "mcp-config": json.dumps(_OWN_SERVERS) if options.own_tools else None,
        "max-turns": options.max_turns,
        # Claude Code rejects a budget of nothing; such a session never sends a request.
        "max-budget-usd": options.budget_usd if (options.budget_usd or 0) > 0 else None,
    }
    switches = {
        "verbose": True,
        "include-partial-messages": options.stream,
        # Unlike leaving out the settings files, safe mode keeps a login that lives in one of them.
        "safe-mode": not options.project_context,
        "strict-mcp-config": not options.project_context,
    }
    return [
        *(f"--{name}={value}" for name, value in values.items() if value is not None),
        *([f"--mcp-config={options.mcp_config}"] if options.mcp_config else []),
        *(f"--{name}" for name, on in switches.items() if on),
    ]


def _text_or_file(flag: str, value: str | Path | None) -> dict[str, str | Path | None]:
    if isinstance(value, Path):
        return {f"{flag}-file": value}
    return {flag: value}


def _settings(options: SessionOptions) -> dict[str, object]:
    login = {} if isinstance(options.login, str) else options.login.settings
    variables = {**login.get("env", {}), **options.confinement.pinned, **_FIXED}
    # Commands would follow SHELL, or prefer zsh, and a policy reads them as bash.
    if bash := shutil.which("bash"):
        variables["CLAUDE_CODE_SHELL"] = os.path.abspath(bash)
    if not options.connectors:
        variables["ENABLE_CLAUDEAI_MCP_SERVERS"] = "false"
    return {**options.settings, **login, "env": variables}


def environment() -> Mapping[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    return _DEFAULTS | inherited | _as_the_sdk()


@cache
def _as_the_sdk() -> dict[str, str]:
    """What the SDK's own transport sets. It is not documented, so check it on each upgrade."""
    return {
        "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
        "CLAUDE_AGENT_SDK_VERSION": metadata.version("claude-agent-sdk"),
        "CLAUDE_CODE_SDK_READS_SESSION_STATE": "1",
    }
