"""Who pays for Leo's conversations."""

import os

from leopold_driver.errors import LeopoldError
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.env import agent_environment
from leopold_driver.session import Login, find_login


def login_of(config: Config) -> Login:
    """As a conversation that began now would find it. It blocks, and raises if the wanted kind is missing."""
    saved, _ = agent_environment(config)
    cwd = config.workspace if config.workspace.is_dir() else config.path.parent
    return find_login(config.login, cwd, os.environ | saved)


def is_on_subscription(config: Config) -> bool:
    try:
        return not login_of(config).is_billed
    except LeopoldError:
        return False
