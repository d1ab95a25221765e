"""Rules that the owner allows for good, in `defaults.allowed_tools`."""

import os
import re
import shlex
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.gate.rules.tools import FILE_TOOLS, SHELL_TOOLS
from leopold_driver.leo.config import Config, Task, edit, load_config
from leopold_driver.leo.config.tool_rules import tool_rule
from leopold_driver.leo.config.values import MADE_IN_CHAT
from leopold_driver.leo.delivery import address_of
from leopold_driver.leo.permissions.audience import is_owner
from leopold_driver.leo.permissions.rules import READERS, Rule, parse_rules
from leopold_driver.leo.preferences.proposal import CHANGED_MEANWHILE, Proposal
from leopold_driver.text import fenced, one_line

# Each runs whatever its further words say, so an open-ended rule for one covers every command.
_WRAPPERS = re.compile(
    r"env|eval|exec|command|builtin|xargs|find|sudo|doas|su|ssh|nohup|nice|time|timeout|watch|busybox"
)
# So does each of these, unless the rule goes on to name a script or a subcommand.
_RUNNERS = re.compile(
    r"(ba|da|z|k|fi)?sh|(python|pypy|perl|ruby|php|lua|node)[\d.]*|deno|bun|osascript|pwsh|[gm]?awk|sed"
    r"|source|\.|git|npx|uvx|bunx|(uv|npm|pnpm|yarn|pipx|poetry|docker|podman)( (run|exec|dlx|tool))?"
)
# Conversations run side by side, and each writes the whole list.
_editing = threading.Lock()


@dataclass(frozen=True)
class NewRules(Proposal):
    rules: tuple[str, ...]
    tasks: tuple[str, ...]
    """Those that inherit them, in words."""

    @property
    def question(self) -> str:
        return f"**Always allow this?**\n\n{self.listing}\n\nIt goes into {self.reach}"

    @property
    def listing(self) -> str:
        return fenced("\n".join(self.rules))

    @property
    def reach(self) -> str:
        """Where they are written, and all that they then hold for."""
        place = (
            "`defaults.allowed_tools` in leo.yaml. That holds in your private chats, and with nobody asked"
        )
        later = "later task that has no `allowed_tools` of its own"
        if not self.tasks:
            return f"{place} for any reminder or {later}."
        return f"{place} for {', '.join(self.tasks)}, and any new reminder or {later}."

    def apply(self, config: Config) -> str:
        with _editing:
            config = load_config(config.path)
            if not set(_inheritors(config)) <= set(self.tasks):
                raise UsageError(CHANGED_MEANWHILE)
            allowed = dict.fromkeys((*config.defaults.allowed_tools, *self.rules))
            edit.set_values(config.path, {"defaults.allowed_tools": list(allowed)})
        return "It is saved in leo.yaml, and needs no button in the owner's private chats from now on."


def narrow_rules(config: Config, asked: Sequence[str]) -> list[Rule]:
    rules = parse_rules(dict.fromkeys(tool_rule(one_line(text)) for text in asked))
    for rule in rules:
        if _is_wide(rule, config.workspace):
            raise UsageError(
                f"`{rule.text}` is too wide to be allowed for good from the chat. Name the command, folder"
                " or tool, as in Bash(df:*), Read(~/notes/**) or mcp__mail__search. Wider rules are written"
                " in leo.yaml by hand."
            )
    return rules


def propose_rules(config: Config, rules: Sequence[Rule]) -> NewRules:
    for denial in parse_rules(config.defaults.disallowed_tools):
        if any(_forbids(denial, rule, config.workspace) for rule in rules):
            raise UsageError(f"`{denial.text}` is in `disallowed_tools`, which outranks any rule.")
    new = tuple(rule.text for rule in rules if rule.text not in config.defaults.allowed_tools)
    if not new:
        raise UsageError("leo.yaml allows that already.")
    return NewRules(new, _inheritors(config))


def _inheritors(config: Config) -> tuple[str, ...]:
    tasks = (task for task in config.tasks.values() if task.calls_model)
    heirs = (task for task in tasks if not task.has_own_tools or task.name.startswith(MADE_IN_CHAT))
    return tuple(_in_words(config, task) for task in heirs)


def _in_words(config: Config, task: Task) -> str:
    chat_id = config.telegram and address_of(config.telegram, task).chat_id
    if not chat_id or is_owner(config, chat_id):
        return f"`{task.name}`"
    return f"`{task.name}` (which reports to a group, or to someone else)"


def _is_wide(rule: Rule, workspace: Path) -> bool:
    if "*" in rule.tool:
        return True
    if rule.is_for_servers:
        return rule.tool.count("__") < 2
    if rule.detail is None:
        return True
    if rule.tool in SHELL_TOOLS:
        return _runs_anything(rule.detail)
    if rule.tool in READERS or rule.tool in FILE_TOOLS:
        home, fixed = Path.home().resolve(), _fixed_part(rule, workspace)
        return home.is_relative_to(fixed) or "/." in str(fixed).removeprefix(str(home).rstrip("/"))
    return "*" in rule.detail


def _runs_anything(detail: str) -> bool:
    stem, is_open_ended = re.subn(r"[: ]\*$", "", detail)
    words = shlex.split(stem)
    if not words or "*" in words[0]:
        return True
    if not (is_open_ended or "*" in stem):
        return False
    named = [os.path.basename(words[0])]
    named += (word for word in words[1:] if not word.startswith("-") and "*" not in word)
    return bool(_WRAPPERS.fullmatch(named[0]) or _RUNNERS.fullmatch(" ".join(named)))


def _fixed_part(rule: Rule, workspace: Path) -> Path:
    return Path(re.split(r"/[^/]*[*?]", rule.glob(str(workspace)))[0] or "/").resolve()


def _forbids(denial: Rule, rule: Rule, workspace: Path) -> bool:
    """Whether the rule would be of no use. One that is only partly forbidden still is, for the rest."""
    if not denial.names(rule.tool):
        return False
    if denial.detail in (None, rule.detail):
        return True
    if rule.tool in SHELL_TOOLS:
        return denial.covers_command(shlex.split((rule.detail or "").removesuffix(":*")))
    is_for_paths = rule.tool in READERS or rule.tool in FILE_TOOLS
    return is_for_paths and denial.covers_path(str(_fixed_part(rule, workspace)), str(workspace))
