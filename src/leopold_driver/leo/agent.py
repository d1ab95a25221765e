"""The agent's session, set up the same way for a task and for the chat."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from leopold_driver.claude_home import claude_folder
from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file
from leopold_driver.gate import UNATTENDED_DISALLOWED_TOOLS
from leopold_driver.gate.environment import SHELL_ENVIRONMENT
from leopold_driver.leo.config.env import agent_environment
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.config.values import Config, Settings, Task
from leopold_driver.leo.documents.advice import advice_after
from leopold_driver.leo.memory.material import memory_for, persona_for, text_for
from leopold_driver.leo.memory.persona import Persona, memory_folder, read_text
from leopold_driver.leo.permissions.audience import OWNER_ALONE, Audience, notes_of
from leopold_driver.leo.permissions.context import named_servers, without_private_context
from leopold_driver.leo.permissions.places import MCP_CONFIG, Reach
from leopold_driver.leo.permissions.policy import Permissions
from leopold_driver.leo.permissions.restriction import MARKER
from leopold_driver.leo.permissions.rules import parse_rules, tool_prefix
from leopold_driver.leo.permissions.sharing import has_own_workspace, shared_settings
from leopold_driver.leo.permissions.skills import Skill, find_skills, withheld_skills
from leopold_driver.leo.tasks.logs import file_name
from leopold_driver.processes import Confinement
from leopold_driver.prompts import render
from leopold_driver.session import SessionOptions

STARTED_BY_LEO = "LEO_STARTED"
"""In the environment of every agent and every task's command, even with bypass. None of them is the owner."""

# A second poller would take the bot's updates away from Leo.
_TELEGRAM_PLUGIN = "telegram@claude-plugins-official"
# Claude Code's own ways to repeat a job and to allow a tool, which have no effect on Leo.
_RIVAL_SKILLS = ("loop", "update-config")
# Claude Code would read each @path in a skill, or in its arguments, and ask no hook.
_NO_MENTIONS = {"CLAUDE_CODE_DISABLE_FILE_MENTIONS": "1"}


@dataclass(frozen=True)
class Agent:
    """Making one only reads. `dataclasses.replace` the options to add tools, callbacks or a policy."""

    options: SessionOptions
    permissions: Permissions
    definition: dict[str, Any]
    servers: Sequence[str]
    """Those of config/mcp-servers.json that it is given."""

    settings: Settings
    """Those that hold for its audience."""

    skills: Sequence[Skill]
    """Those that it may be offered. Claude Code looks for them only as it starts."""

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


def prepare_agent(config: Config, task: Task | None = None, audience: Audience = OWNER_ALONE) -> Agent:
    """The agent as `task` runs it or, with no task, as `defaults` says, for those who will read it."""
    reach = Reach.of(config, task)
    if not audience.is_private:
        reach = replace(reach, settings=shared_settings(config, task))
    settings, workspace = reach.settings, reach.workspace
    if not workspace.is_dir():
        raise UsageError(f"{workspace}: the workspace does not exist. Make it, or correct {config.path}.")
    channels = {
        "LEO_CHANNELS": channels_of(config, task.channels if task else ()),
        "LEO_DEV_CHANNELS": channels_of(config, task.dev_channels if task else ()),
    }
    saved, unset = agent_environment(config)
    exported = {variable: ",".join(names) for variable, names in channels.items() if names}
    exported[STARTED_BY_LEO] = "1"
    if settings.permission_mode != "bypassPermissions":
        exported[MARKER] = "1"
    persona = persona_for(config, task)
    servers = _servers(workspace / MCP_CONFIG)
    channel_servers = [_server_of(name) for names in channels.values() for name in names]
    claude = claude_folder(os.environ | saved)
    if audience.is_private:
        memory = memory_folder(config.name, persona, workspace, claude)
        profile = _profile(config, workspace)
        open_servers = [*map(tool_prefix, servers), *channel_servers]
    else:
        memory, profile, open_servers = notes_of(config, audience), None, channel_servers
    skills = find_skills(claude, [workspace])
    withheld = []
    if not audience.is_private:
        withheld = withheld_skills(config, skills, parse_rules(settings.allowed_tools))
    skills = [skill for skill in skills if skill.name not in withheld]
    given = [path for path in (profile, task.prompt_file if task else None) if path]
    permissions = Permissions(
        config, reach, memory=memory, claude=claude, servers=open_servers, audience=audience, given=given
    )
    options = SessionOptions(
        cwd=workspace,
        policy=permissions,
        login=config.login,
        allow_overage=config.overage == "allow",
        # Leo's own permissions rule on each of their tools.
        connectors=True,
        model=settings.model,
        max_turns=settings.max_turns,
        budget_usd=settings.budget_usd,
        agent=config.name,
        agents_file=_agents_file(config, task, audience),
        mcp_config=workspace / MCP_CONFIG if servers else None,
        settings={
            "permissions": {"deny": permissions.unsearchable},
            "enabledPlugins": dict.fromkeys(_rival_plugins(config), False),
            "skillOverrides": dict.fromkeys(_RIVAL_SKILLS, "off"),
            # Kept empty, or it is a second memory. Switching it off would take subagents' memory too.
            "autoMemoryDirectory": str(config.state / "no-auto-memory"),
            # A skill's inline commands pass no hook either.
            "disableSkillShellExecution": settings.permission_mode != "bypassPermissions"
            or not audience.is_private,
        },
        tools=_built_in_tools(persona, settings, has_skills=bool(skills)),
        search_tools=True,
        disallowed_tools=(*UNATTENDED_DISALLOWED_TOOLS, *persona.listed("disallowedTools")),
        redact=partial(redact, config),
        advise=advice_after,
        confinement=Confinement(
            env=saved | SHELL_ENVIRONMENT | _NO_MENTIONS | exported,
            unset=(*unset, *channels),
            pinned=_NO_MENTIONS,
        ),
    )
    prompt = render(
        "leo_system",
        name=config.name,
        persona=persona.prompt,
        audience=audience,
        workspace=workspace,
        has_workspace=audience.is_private or has_own_workspace(config, workspace),
        memory=memory,
        remembered=memory_for(config, task, memory),
        profile=text_for(config, task, profile).strip() if profile else "",
        appended=settings.append_system_prompt,
    )
    definition = _definition(persona, redact(config, prompt), audience)
    if not audience.is_private:
        servers = named_servers(servers, settings)
        options = without_private_context(options, settings, servers, channel_servers, withheld)
    return Agent(options, permissions, definition, servers, settings, skills)


def _rival_plugins(config: Config) -> list[str]:
    named = (name for task in config.tasks.values() for name in (*task.channels, *task.dev_channels))
    others = [name.removeprefix("plugin:") for name in named if name.startswith("plugin:telegram@")]
    return [_TELEGRAM_PLUGIN, *others] if config.telegram else []


def _profile(config: Config, workspace: Path) -> Path | None:
    paths = (folder / "USER.md" for folder in (workspace, config.workspace))
    return next((path for path in paths if path.exists()), None)


def _agents_file(config: Config, task: Task | None, audience: Audience) -> Path:
    """Chats start side by side, and one must never be handed the owner's prompt."""
    folder = config.state / "agents"
    if task:
        return folder / f"task-{file_name(task.name)}.json"
    return folder / ("chat.json" if audience.is_private else f"chat-{audience.chat_id}.json")


def _definition(persona: Persona, prompt: str, audience: Audience) -> dict[str, Any]:
    """The agent file without `tools`, which would hide every MCP tool, or `memory`: that is in the prompt."""
    carried = ["effort"]
    definition: dict[str, Any] = {"description": "A personal assistant.", "prompt": prompt}
    if audience.is_private:
        carried += ("hooks", "mcpServers")
        definition["skills"] = persona.listed("skills")
    return definition | {key: persona.fields[key] for key in carried if key in persona.fields}


def _built_in_tools(persona: Persona, settings: Settings, *, has_skills: bool) -> list[str] | None:
    """A `tools` line still narrows Claude Code's own tools, but not below what leo.yaml allows."""
    if not (listed := persona.listed("tools")) or "*" in listed:
        return None
    rules = [*listed, *settings.allowed_tools, "AskUserQuestion"]
    if has_skills:
        rules.append("Skill")
    names = (rule.partition("(")[0] for rule in rules)
    return [name for name in dict.fromkeys(names) if not name.startswith("mcp__")]


def _servers(path: Path) -> list[str]:
    text = read_text(path) if path.exists() else ""
    try:
        document = json.loads(text.rstrip() or "{}")
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: this is not JSON: {error.msg}.") from None
    servers = document.get("mcpServers", None if document else {}) if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise UsageError(f'{path}: it should have the form {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return list(servers)


def _server_of(channel: str) -> str:
    name = tool_prefix(channel.partition("@")[0].rpartition(":")[2])
    return name if channel.startswith("server:") else f"plugin_{name}_*"
