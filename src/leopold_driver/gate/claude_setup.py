"""What the owner's set-up of Claude Code holds of their credentials, and needs of them."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from leopold_driver.claude_home import (
    claude_config_file,
    claude_folder,
    is_on,
    json_in,
    settings_files,
    with_variables_of,
)
from leopold_driver.files import text_of

_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "aws",
    "CLAUDE_CODE_USE_VERTEX": "gcloud",
    "CLAUDE_CODE_USE_FOUNDRY": "azure",
}
_LOGIN_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")


class ClaudeSetup:
    """Its methods block."""

    def __init__(self, environment: Mapping[str, str], workspace: Path | None) -> None:
        self.home = Path(environment.get("HOME") or Path.home())
        self._folder = claude_folder(environment)
        self._config = claude_config_file(environment)
        self._projects = [workspace, *workspace.parents] if workspace else []
        files = settings_files(workspace, environment)
        files += [Path(folder, "managed-settings.json") for folder in _MANAGED]
        self._settings = [json_in(file) for file in files]
        self.variables = with_variables_of(self._settings, environment)

    def clouds(self) -> list[str]:
        """The kinds of credential that pay for it."""
        return [kind for name, kind in _CLOUDS.items() if is_on(name, self.variables)]

    def logs_in_by_command(self) -> bool:
        """Whether a program of the owner's fetches its login, from who knows where."""
        if any(settings.get(name) for settings in self._settings for name in _LOGIN_COMMANDS):
            return True
        profiles = Path(self.variables.get("AWS_CONFIG_FILE") or self.home / ".aws/config")
        return "aws" in self.clouds() and "credential_process" in text_of(profiles)

    def values_by_file(self) -> dict[Path, list[tuple[str, str]]]:
        """The variables, headers and key that are written out in the owner's own two files."""
        files = (self._folder / "settings.json", self._config)
        return {file: list(_values(json_in(file))) for file in files}

    def copies_of_config(self) -> list[Path]:
        return [*self._config.parent.glob(".claude.json.backup*"), self._folder / "backups"]

    def words_of_servers(self) -> set[str]:
        """Every word in the definitions of MCP servers, and so each variable that they ask for."""
        config = json_in(self._config)
        entries = [_table(_table(config, "projects"), str(folder)) for folder in self._projects]
        servers = [_table(entry, "mcpServers") for entry in (config, *entries)]
        servers += [json_in(folder / ".mcp.json") for folder in self._projects]
        for plugin in self._folder.glob("plugins/cache/*/*/*"):
            servers += [json_in(plugin / ".mcp.json"), json_in(plugin / ".claude-plugin/plugin.json")]
        return set(re.findall(r"\w+", json.dumps(servers)))


def _values(document: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in document.items():
        if name == "primaryApiKey":
            yield name, str(value)
        elif name in ("env", "headers") and isinstance(value, dict):
            yield from ((key, str(text)) for key, text in value.items())
        elif isinstance(value, dict):
            yield from _values(value)


def _table(document: Mapping[str, Any], name: str) -> dict[str, Any]:
    value = document.get(name)
    return value if isinstance(value, dict) else {}
