"""The agent's session, set up the same way for a task and for the chat."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file
from leopold_driver.gate import UNATTENDED_DISALLOWED_TOOLS
from leopold_driver.gate.environment import SHELL_ENVIRONMENT
from leopold_driver.leo.config.env import agent_environment
from leopold_driver.leo.config.values import Config, Settings, Task
from leopold_driver.leo.logs import file_name
from leopold_driver.leo.permissions import MCP_CONFIG, Permissions, Reach
from leopold_driver.leo.persona import Persona, claude_folder, load_persona, memory_folder, read_text
from leopold_driver.leo.redaction import redact
from leopold_driver.leo.restriction import MARKER
from leopold_driver.processes import Confinement
from leopold_driver.prompts import render
from leopold_driver.session import SessionOptions

# A second poller would take the bot's updates away from Leo.
_TELEGRAM_PLUGIN = "telegram@claude-plugins-official"
# The other fields of an agent file either describe it, or are leo.yaml's to decide.
_CARRIED_FIELDS = ("effort", "hooks", "mcpServers")


@dataclass(frozen=True)
class Agent:
    """Making one only reads. `dataclasses.replace` the options to add tools, callbacks or a policy."""

    options: SessionOptions
    permissions: Permissions
    definition: dict[str, Any]

    def save(self) -> None:
        """Write the file that the options name. Do so before a session starts."""
        path = self.options.agents_file
        assert path is not None
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        content = json.dumps({self.options.agent: self.definition}, default=str)
        replace_file(path, content.encode(), mode=0o600)


def channels_of(config: Config, channels: Sequence[str]) -> list[str]:
    """The channels that are the agent's to deliver to."""
    return [name for name in channels if not (config.telegram and re.match(r"(plugin:)?telegram(@|$)", name))]


def prepare_agent(config: Config, task: Task | None = None) -> Agent:
    """The agent as `task` runs it or, with no task, as `defaults` says."""
    settings = task.settings if task else config.defaults
    workspace = task.workspace if task else config.workspace
    if not workspace.is_dir():
        raise UsageError(f"{workspace}: the workspace does not exist. Make it, or correct {config.path}.")
    channels = {
        "LEO_CHANNELS": channels_of(config, task.channels if task else ()),
        "LEO_DEV_CHANNELS": channels_of(config, task.dev_channels if task else ()),
    }
    saved, unset = agent_environment(config)
    exported = {variable: ",".join(names) for variable, names in channels.items() if names}
    if settings.permission_mode != "bypassPermissions":
        exported[MARKER] = "1"
    persona = load_persona(config)
    servers = _servers(workspace / MCP_CONFIG)
    claude = claude_folder(saved)
    memory = memory_folder(config.name, persona, workspace, claude)
    permissions = Permissions(
        config,
        Reach.of(config, task),
        memory=memory,
        claude=claude,
        servers=[*servers, *(_server_of(name) for names in channels.values() for name in names)],
    )
    options = SessionOptions(
        cwd=workspace,
        policy=permissions,
        login=config.login,
        # Leo's own permissions rule on each of their tools.
        connectors=True,
        model=settings.model,
        max_turns=settings.max_turns,
        budget_usd=settings.budget_usd,
        agent=config.name,
        agents_file=config.state / "agents" / (f"task-{file_name(task.name)}.json" if task else "chat.json"),
        mcp_config=workspace / MCP_CONFIG if servers else None,
        settings={
            "permissions": {"deny": permissions.unsearchable},
            "enabledPlugins": dict.fromkeys(_rival_plugins(config), False),
        },
        tools=_built_in_tools(persona, settings),
        search_tools=True,
        disallowed_tools=(*UNATTENDED_DISALLOWED_TOOLS, *persona.listed("disallowedTools")),
        redact=partial(redact, config) if config.token else None,
        confinement=Confinement(env=saved | SHELL_ENVIRONMENT | exported, unset=(*unset, *channels)),
    )
    return Agent(options, permissions, _definition(config, persona, settings, workspace, memory))


def _rival_plugins(config: Config) -> list[str]:
    named = (name for task in config.tasks.values() for name in (*task.channels, *task.dev_channels))
    others = [name.removeprefix("plugin:") for name in named if name.startswith("plugin:telegram@")]
    return [_TELEGRAM_PLUGIN, *others] if config.telegram else []


def _definition(
    config: Config, persona: Persona, settings: Settings, workspace: Path, memory: Path
) -> dict[str, Any]:
    """The agent file without its `tools`, which would hide every MCP tool."""
    profiles = [path for folder in (workspace, config.workspace) if (path := folder / "USER.md").exists()]
    prompt = render(
        "leo_system",
        name=config.name,
        persona=persona.prompt,
        workspace=workspace,
        memory=memory,
        profile=read_text(profiles[0]).strip() if profiles else "",
        appended=settings.append_system_prompt,
    )
    return {
        "description": "A personal assistant.",
        "prompt": redact(config, prompt),
        "memory": persona.memory,
        "skills": persona.listed("skills"),
    } | {key: persona.fields[key] for key in _CARRIED_FIELDS if key in persona.fields}


def _built_in_tools(persona: Persona, settings: Settings) -> list[str] | None:
    """A `tools` line still narrows Claude Code's own tools, but not below what leo.yaml allows."""
    if not (listed := persona.listed("tools")) or "*" in listed:
        return None
    names = (rule.partition("(")[0] for rule in (*listed, *settings.allowed_tools, "AskUserQuestion"))
    return [name for name in dict.fromkeys(names) if not name.startswith("mcp__")]


def _servers(path: Path) -> list[str]:
    """What the tools of each server in the file are named after."""
    text = read_text(path) if path.exists() else ""
    try:
        document = json.loads(text.rstrip() or "{}")
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: this is not JSON: {error.msg}.") from None
    servers = document.get("mcpServers", None if document else {}) if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise UsageError(f'{path}: it should have the form {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return [re.sub(r"[^A-Za-z0-9_-]", "_", name) for name in servers]


def _server_of(channel: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", channel.partition("@")[0].rpartition(":")[2])
    return name if channel.startswith("server:") else f"plugin_{name}_*"
