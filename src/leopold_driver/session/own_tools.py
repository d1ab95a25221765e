"""Tools that run in our own process, served to Claude Code over the SDK's MCP bridge."""

from collections.abc import Sequence
from typing import Any

from claude_agent_sdk import McpServerConfig, SdkMcpTool, create_sdk_mcp_server
from pydantic import ValidationError

from leopold_driver.errors import LeopoldError
from leopold_driver.session.options import OWN_SERVER, OwnTool


def servers(tools: Sequence[OwnTool]) -> dict[str, McpServerConfig]:
    return {OWN_SERVER: create_sdk_mcp_server(OWN_SERVER, tools=list(map(_served, tools)))} if tools else {}


def _served(tool: OwnTool) -> SdkMcpTool[Any]:
    async def handle(fields: dict[str, Any]) -> dict[str, Any]:
        try:
            text, failed = await tool.run(tool.input_type.model_validate(fields)), False
        except (LeopoldError, ValidationError) as error:
            text, failed = str(error), True
        return {"content": [{"type": "text", "text": text}], "is_error": failed}

    return SdkMcpTool(tool.name, tool.description, tool.input_type.model_json_schema(), handle)
