"""The test command that a project's own files name, for a brief that lists no verification command.

Files are only read, and nothing is run.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..guardrails import Guardrails
from .build_tools import build_tool_commands
from .candidate import Candidate
from .javascript import package_script
from .python import python_command
from .task_runners import just_recipe, make_target

_OPT_OUT = (
    'To choose, list your commands under "## Verification commands" in GUARDRAILS.md; '
    'to run none, write "- none" there.'
)


def with_project_tests(rules: Guardrails, workspace: Path) -> Guardrails:
    """The guardrails with the project's test command, unless the owner has listed commands or said none."""
    if rules.verification_is_none or (rules.verification and not rules.verification_source):
        return rules
    candidates = list(_candidates(workspace, has_setup=bool(rules.setup)))
    chosen = next((candidate for candidate in candidates if not candidate.obstacle), None)
    rules = replace(rules, verification=(), verification_source=None, verification_notice=None)
    if chosen:
        rules = replace(rules, verification=(chosen.command,), verification_source=chosen.source)
    if candidates:
        rules = replace(rules, verification_notice=_notice(chosen, candidates))
    return rules


def _candidates(root: Path, *, has_setup: bool) -> Iterator[Candidate]:
    """Best first."""
    for candidate in (*make_target(root, "test"), *just_recipe(root)):
        yield candidate
        # A task runner speaks for every language in the project.
        if not candidate.obstacle:
            return
    by_language = [
        *package_script(root, has_setup=has_setup),
        *build_tool_commands(root),
        *python_command(root),
    ]
    yield from by_language
    # Often `check` only lints, so it is the last resort.
    if not by_language:
        yield from make_target(root, "check")


def _notice(chosen: Candidate | None, candidates: list[Candidate]) -> str:
    sentences = ["The brief lists no verification command."]
    if chosen:
        sentences.append(f"Each item is checked with `{chosen.command}`, from {chosen.source}.")
    for other in candidates:
        if other is not chosen:
            why = other.obstacle or "only one is taken"
            sentences.append(f"`{other.command}`, from {other.source}, is not used: {why}.")
    return " ".join([*sentences, _OPT_OUT])
