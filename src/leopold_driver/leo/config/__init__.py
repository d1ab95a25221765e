"""leo.yaml: finding it, reading it and checking it. `edit` changes it, and `env` keeps its credentials."""

from leopold_driver.leo.config.errors import ConfigError
from leopold_driver.leo.config.load import find_config, load_config
from leopold_driver.leo.config.times import parse_schedule
from leopold_driver.leo.config.values import Config, Settings, Task, Telegram

__all__ = [
    "Config",
    "ConfigError",
    "Settings",
    "Task",
    "Telegram",
    "find_config",
    "load_config",
    "parse_schedule",
]
