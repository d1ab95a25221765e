"""What a session is opened with."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leopold_driver.processes import Confinement
from leopold_driver.session.activity import Activity, Question
from leopold_driver.session.compaction import Compaction
from leopold_driver.session.login import Login, Wanted
from leopold_driver.session.policy import Policy, Verdict

if TYPE_CHECKING:
    from pydantic import BaseModel


OWN_SERVER = "leopold"
_READING_TOOLS = frozenset({"Read", "Grep", "Glob"})


@dataclass(frozen=True)
class OwnTool:
    """A tool that runs in our process, and needs no verdict. A `LeopoldError` from it goes to the model."""

    name: str
    description: str
    input_type: "type[BaseModel]"
    run: Callable[[Any], Awaitable[str]]

    @property
    def full_name(self) -> str:
        """What the model calls it."""
        return f"mcp__{OWN_SERVER}__{self.name}"


@dataclass(frozen=True)
class Appeal:
    """The last word on each call that the policy denies, from someone who may take minutes to give it."""

    hear: Callable[[str, Mapping[str, Any], Verdict], Awaitable[Verdict]]
    """Called during a turn, whose clock runs on, and cancelled if that ends. Several may be open at once."""

    seconds: float
    """After this long the call is denied."""


@dataclass(frozen=True)
class SessionOptions:
    """If a callback raises, the session stops working and the error comes out of `turn`."""

    cwd: str | Path
    policy: Policy
    """Rules on every tool call. It is called in worker threads, perhaps in several at once."""

    appeal: Appeal | None = None
    login: Login | Wanted = "auto"
    """One that is not yet found is looked for when the session starts."""

    connectors: bool = False
    """Whether those of a claude.ai account, such as its mail, are loaded and may be called."""

    model: str | None = None
    effort: str | None = None
    """How hard the model thinks. None leaves it to Claude Code."""

    system_prompt: str | Path | None = None
    """None is Claude Code's own. Text goes on the command line, so give what is private as a file."""

    append_system_prompt: str | Path = ""
    tools: Sequence[str] | None = None
    """The built-in tools on offer. None is Claude Code's usual set."""

    disallowed_tools: Sequence[str] = ()
    own_tools: Sequence[OwnTool] = ()
    advise: Callable[[str, Mapping[str, Any], object], str] | None = None
    """Given a call's tool, input and result: what to tell the model beside that result, if anything."""

    project_context: bool = True
    """Whether to load CLAUDE.md, skills, MCP servers, plugins and hooks. The login works either way."""

    agent: str | None = None
    """The agent whose prompt and memory take the place of Claude Code's own."""

    agents_file: Path | None = None
    """Agents' definitions as JSON. They outrank any of the same name in `.claude/agents`."""

    mcp_config: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Claude Code's settings, which outrank the user's. They go on the command line, and `env` is ours."""

    search_tools: bool = False
    """Whether to add Grep and Glob to the usual set, which leaves searching to Bash."""

    redact: Callable[[str], str] | None = None
    """Applied to each text in a tool's result. A failure's cannot be changed, so it ends the turn instead."""

    reply_type: "type[BaseModel] | None" = None
    max_turns: int | None = None
    """The most model requests for each `turn`."""

    budget_usd: float | None = None
    resume: str | None = None
    """The id of a conversation to go on with."""

    compaction: Compaction | None = None
    allow_overage: bool = True
    """If False, a subscription that passes into paid overage ends the turn as `LIMITED`."""

    holds_news: bool = False
    """Whether the end of background work always waits for our next turn. Else it may start one of its own."""

    stream: bool = False
    """Whether to send `TextDelta` to `on_activity`."""

    confinement: Confinement = field(default_factory=Confinement)
    on_activity: Callable[[Activity], None] | None = None
    on_question: Callable[[Question], Awaitable[str | None]] | None = None
    """Answers `AskUserQuestion`, in the task that called `turn` and off its clock. None ends the turn."""

    may_continue: Callable[[], bool] | None = None
    """Asked before each tool call and model request, after `Spent`. False means `OUT_OF_BUDGET`."""

    has_budget: Callable[[], bool] | None = None
    """Whether `may_continue` rests on the cost. If so, as with `budget_usd`, an unreadable one ends it."""

    @property
    def can_start_processes(self) -> bool:
        """Whether a tool, a hook or a server of this session could leave one running."""
        only_reads = self.tools is not None and _READING_TOOLS.issuperset(self.tools)
        return self.project_context or self.mcp_config is not None or not only_reads
