"""The tools that a task made in chat asks for. Nobody will be there to ask when it runs."""

import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.gate.rules.tools import FILE_TOOLS, SHELL_TOOLS
from leopold_driver.leo.config import Config, Task
from leopold_driver.leo.config.tool_rules import tool_rule
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.leo.permissions.rules import READERS, Rule, parse_rules
from leopold_driver.leo.schedule.due import in_words
from leopold_driver.text import fenced, one_line, revealed


def narrow(config: Config, audience: Audience, asked: Sequence[str]) -> tuple[str, ...]:
    """The rules to be granted, as leo.yaml spells them. One that is too wide for a button is refused."""
    inherited = config.defaults.allowed_tools if audience.is_private else ()
    rules = checked(asked, config.workspace, held=inherited)
    return tuple(rule for rule in rules if rule not in inherited)


def checked(asked: Sequence[str], workspace: Path, *, held: Collection[str]) -> tuple[str, ...]:
    """As leo.yaml spells them. Only a rule that is `held` already may be a wide one."""
    rules = parse_rules(dict.fromkeys(tool_rule(one_line(text)) for text in asked))
    for rule in rules:
        if rule.text not in held and _is_wide(rule, workspace):
            raise UsageError(
                f"`{rule.text}` is too wide to be granted from the chat. Name the command or the folder, as"
                " in Bash(df:*) or Read(~/notes/**). The workspace needs no rule."
            )
    return tuple(rule.text for rule in rules)


def question(task: Task, audience: Audience) -> str:
    """Empty if the task needs no more than it inherits."""
    if not task.has_own_tools:
        return ""
    paragraphs = [
        "**May a new task use these**, each time that it runs and without asking?",
        fenced(revealed("\n".join(task.settings.allowed_tools))),
        f"It is `{task.name}`, its schedule is `{in_words(task)}`, and it is to do this:",
        fenced(revealed(task.prompt or "")),
        f"Its reports can be read by {audience.readers}.",
    ]
    return "\n\n".join(paragraphs)


def _is_wide(rule: Rule, workspace: Path) -> bool:
    if "*" in rule.tool:
        return True
    if rule.tool in SHELL_TOOLS:
        words = shlex.split((rule.detail or "").removesuffix(":*"))
        return not words or "*" in words[0]
    if rule.tool in READERS or rule.tool in FILE_TOOLS:
        fixed = re.split(r"/[^/]*[*?]", rule.glob(str(workspace)))[0]
        return Path.home().resolve().is_relative_to(Path(fixed or "/").resolve())
    return False
