"""leo.yaml as typed values, with the cascade already applied. Lengths of time are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from leopold_driver.leo.config.document import Node
from leopold_driver.leo.config.errors import ConfigError, suggestion

# The name alone says whose a task is, so the owner takes a reminder over by renaming it.
MADE_IN_CHAT = "chat-reminder-"


@dataclass(frozen=True)
class Settings:
    """How the agent runs: a task's own values, else `defaults`, else these."""

    model: str = "sonnet"
    max_turns: int = 15
    timeout: float = 30 * 60.0
    budget_usd: float | None = None
    # `bypass_permissions: true` arrives here as "bypassPermissions".
    permission_mode: str = "default"
    allowed_tools: tuple[str, ...] = ()
    disallowed_tools: tuple[str, ...] = ()
    append_system_prompt: str = ""


@dataclass(frozen=True)
class Task:
    name: str
    # Five cron fields, or six with seconds first; None for a task that runs once, at `at`.
    schedule: str | None
    # An IANA name: the task's own, or the config's.
    timezone: str
    workspace: Path
    # Exactly one of these four is set.
    prompt_file: Path | None
    prompt: str | None = None
    # What it prints is sent, with no model.
    command: str | None = None
    # Sent as it is, with no model.
    message: str | None = None
    # Runs first. If it prints nothing, there is nothing to do.
    precheck: str | None = None
    # What it must be able to see, or else it is blind. None is every MCP server that it is given.
    sources: tuple[str, ...] | None = None
    # Seconds since the epoch.
    at: float | None = None
    # The last moment at which a run may be due, in seconds since the epoch.
    until: float | None = None
    # The tasks whose last reports it is given. One of them may be gone.
    context_from: tuple[str, ...] = ()
    settings: Settings = Settings()
    # Whether it has an `allowed_tools` of its own, even one that equals that of `defaults`.
    has_own_tools: bool = False
    enabled: bool = False
    silent: bool = False
    retries: int = 0
    notify_on_fail: bool = False
    # How late a missed run may still start.
    catch_up: float = 3600.0
    topic: str | None = None
    # The topic's number: the task's own, or else looked up from `topic`.
    topic_id: int | None = None
    # Where its output goes, if not to `Telegram.home_chat`.
    chat_id: str | None = None
    channels: tuple[str, ...] = ()
    dev_channels: tuple[str, ...] = ()

    @property
    def calls_model(self) -> bool:
        return self.command is None and self.message is None


@dataclass(frozen=True)
class Budget:
    """For tasks and chat together. None is not set, and infinity is `none`, which lifts a default."""

    daily_usd: float | None = None
    monthly_usd: float | None = None


@dataclass(frozen=True)
class Voice:
    """How voice notes are transcribed. At most one of the two is set."""

    # As written: a Whisper model's name, or its folder, which may start with ~ or be relative to leo.yaml.
    model: str | None = None
    # Is given the audio file's path, and prints the text.
    command: str | None = None


@dataclass(frozen=True)
class Telegram:
    bot_token: str = field(repr=False)
    chat_id: str
    group_id: str | None = None
    topics: Mapping[str, int] = field(default_factory=dict)
    allow_from: tuple[str, ...] = ()
    api_url: str = "https://api.telegram.org"
    # Why nothing can be sent for now: a `${...}` is not set, and the value that names it is empty.
    problem: str | None = None

    @property
    def home_chat(self) -> str:
        return self.group_id or self.chat_id

    @property
    def owners_chat(self) -> str:
        return self.chat_id or self.home_chat


@dataclass(frozen=True)
class Config:
    path: Path
    name: str
    workspace: Path
    agent_file: Path
    # Holds the database, the logs, the locks and `env_file`.
    state: Path
    # `defaults.timezone`, or the host's.
    timezone: str
    defaults: Settings = Settings()
    stale_resume_hours: float = 12.0
    login: Literal["auto", "subscription", "key"] = "auto"
    overage: Literal["wait", "allow"] = "wait"
    budget: Budget = Budget()
    voice: Voice = Voice()
    telegram: Telegram | None = None
    tasks: Mapping[str, Task] = field(default_factory=dict)
    # Tasks that cannot run, each with a message that names its line.
    broken: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    # Those of the notices that name a mistyped model or task. They stop nothing but `leo validate`.
    mistyped: tuple[str, ...] = ()
    # Every variable that a `${...}` names, set or not.
    variables: tuple[str, ...] = ()
    # Those that the bot token is drawn from, even while `telegram` is None for want of a chat.
    token_variables: tuple[str, ...] = ()
    # A token that cannot be used, for want of a chat or a variable, and is a secret all the same.
    idle_token: str = field(default="", repr=False)
    # The `agent` and `telegram` sections as they are written, for `salvage` to keep.
    contact: Node = field(default=Node(), repr=False, compare=False)

    def task(self, name: str) -> Task:
        if name in self.tasks:
            return self.tasks[name]
        if name in self.broken:
            raise ConfigError(self.broken[name])
        hint = suggestion(name, [*self.tasks, *self.broken]) or "; `leo task list` shows the tasks"
        raise ConfigError(f'there is no task "{name}"{hint}', self.path)

    @property
    def token(self) -> str:
        """To keep secret, not to send with."""
        return (self.telegram and self.telegram.bot_token) or self.idle_token

    @property
    def database(self) -> Path:
        return self.state / "leo.db"

    @property
    def env_file(self) -> Path:
        """Credentials and PATH for the bare environment of cron and services."""
        return self.state / "env"
