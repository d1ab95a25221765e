"""A scratch Leo home, and the `leo` command."""

import sys
from pathlib import Path

import anyio
import yaml
from command_rig import run_here
from fork_rig import Forked, run_forked

from leopold_driver import run_task
from leopold_driver.leo.config import load_config

LEO = str(Path(sys.executable).with_name("leo"))
# As the Go Leo wrote it: the `tools` line names no MCP tool.
AGENT_FILE = """---
name: leo
description: A personal assistant
model: opus
memory: user
tools: Read, Write, Edit, Bash, Grep, Glob, WebSearch, WebFetch
---
You are Leo, a lighthouse keeper at heart.
"""


class Leo:
    """`Leo(home, {"bot_token": ..., "chat_id": ..., "api_url": ...}, silent=True)`.

    It has one task, `heartbeat`, which the keywords add to. `sections` replaces whole parts of leo.yaml.
    """

    def __init__(self, home, telegram=None, *, sections=None, **task):
        self.home = home
        self.workspace = home / "my leo"
        self.path = self.workspace / "leo.yaml"
        self.agent_file = home / ".claude/agents/leo.md"
        heartbeat = {"schedule": "0,30 7-22 * * *", "prompt_file": "HEARTBEAT.md"}
        document = {
            "agent": {"name": "leo", "workspace": str(self.workspace)},
            **({"telegram": telegram} if telegram else {}),
            "tasks": {"heartbeat": heartbeat | task},
            **(sections or {}),
        }
        self.write(self.path, yaml.safe_dump(document, sort_keys=False)).chmod(0o600)
        self.write(self.agent_file, AGENT_FILE)
        self.write("HEARTBEAT.md", "# Heartbeat\n\n- Check the tide.\n")
        self.write("USER.md", "The owner sails on Sundays.\n")

    @classmethod
    def with_bot(cls, home, telegram, **more):
        """With the `telegram` fixture's bot, its forum group, and topic 3 as `alerts`."""
        bot = {"bot_token": telegram.token, "api_url": telegram.api_url, "chat_id": telegram.chat_id}
        return cls(home, bot | {"group_id": telegram.group_id, "topics": {"alerts": 3}}, **more)

    @property
    def config(self):
        return load_config(self.path)

    def write(self, name, text):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def read(self, name):
        return (self.workspace / name).read_text()

    def run(self, name="heartbeat"):
        """In this process, which saves importing the SDK again."""
        return anyio.run(lambda: run_task(name, config=self.path))

    def command(self, *arguments, stdin=""):
        """In this process."""
        return run_here(arguments, self.workspace, stdin, program="leo")

    def command_apart(self, *arguments):
        """In a process of its own, for a command whose children outlive it."""
        return run_forked([LEO, *arguments], cwd=self.workspace)

    def start(self, *arguments):
        """`leo` in a process of its own. Use it in a `with`."""
        return Forked([LEO, *arguments], cwd=self.workspace)
