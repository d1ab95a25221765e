"""What the agent may do, by leo.yaml."""

from leopold_driver.leo.permissions.places import MCP_CONFIG, Reach
from leopold_driver.leo.permissions.policy import Permissions, Ruling

__all__ = ["MCP_CONFIG", "Permissions", "Reach", "Ruling"]
