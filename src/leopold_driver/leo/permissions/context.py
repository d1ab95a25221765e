"""Stops Claude Code loading the owner's set-up by itself. Its safe mode would drop the persona too."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from leopold_driver.leo.config.values import Settings
from leopold_driver.leo.permissions.rules import parse_rules, tool_prefix
from leopold_driver.session import SessionOptions
from leopold_driver.session.options import OWN_SERVER

_SWITCHES = {f"CLAUDE_CODE_DISABLE_{name}": "1" for name in ("CLAUDE_MDS", "AUTO_MEMORY", "GIT_INSTRUCTIONS")}
# Each comes with a list of the owner's skills or agents.
_LISTING_TOOLS = ("Skill", "Agent")
_CONNECTOR = "claude_ai_"
# `allowedMcpServers` takes no other name, such as a connector's or a plugin's.
_LISTABLE = re.compile(rf"(?!{_CONNECTOR}|plugin_)[A-Za-z0-9_-]+", re.IGNORECASE)


def named_servers(servers: Sequence[str], settings: Settings) -> list[str]:
    patterns = [pattern.lower() for pattern in _server_patterns(settings)]
    return [name for name in servers if any(fnmatchcase(tool_prefix(name).lower(), p) for p in patterns)]


def without_private_context(
    options: SessionOptions,
    settings: Settings,
    servers: Sequence[str],
    channel_servers: Sequence[str],
    withheld_skills: Sequence[str],
) -> SessionOptions:
    """`servers` are those of the workspace that the rules name."""
    wanted = [*servers, *_server_patterns(settings), *channel_servers]
    # A hook can add anything to the prompt. The policy's own hook is not one of these.
    claudes = {**options.settings, "disableAllHooks": True}
    claudes["skillOverrides"] = claudes["skillOverrides"] | dict.fromkeys(withheld_skills, "off")
    if all(map(_LISTABLE.fullmatch, wanted)):
        claudes["allowedMcpServers"] = [{"serverName": name} for name in dict.fromkeys((OWN_SERVER, *wanted))]
    rules = parse_rules(settings.allowed_tools)
    unnamed = [tool for tool in _LISTING_TOOLS if not any(rule.names(tool) for rule in rules)]
    confinement = options.confinement
    return replace(
        options,
        connectors=any(name.lower().startswith((_CONNECTOR, "*")) for name in wanted),
        mcp_config=options.mcp_config if servers else None,
        settings=claudes,
        disallowed_tools=(*options.disallowed_tools, *unnamed),
        confinement=replace(
            confinement, env={**confinement.env, **_SWITCHES}, pinned={**confinement.pinned, **_SWITCHES}
        ),
    )


def _server_patterns(settings: Settings) -> list[str]:
    tools = (rule.tool for rule in parse_rules(settings.allowed_tools))
    return [tool.split("__")[1] for tool in tools if tool.lower().startswith("mcp__")]
