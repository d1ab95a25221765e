"""The settings that a new brief starts with, where they differ from the defaults."""

import re
from pathlib import Path

from leopold_driver.brief import Guardrails, parse_guardrails
from leopold_driver.driver.workspace.head import read_head
from leopold_driver.driver.workspace.sources import checkout_root
from leopold_driver.errors import LeopoldError
from leopold_driver.interview.papers import GUARDRAILS, Papers


def starting_branch(papers: Papers, rules: Guardrails | None = None) -> str | None:
    """What `branch` is unless the owner asks for something else. A branch needs a commit to start from."""
    if not papers.is_new:
        return papers.guardrails.branch
    try:
        root = checkout_root(papers.workspace(rules))
        has_commit = (root / ".git").exists() and read_head(root).commit
    except LeopoldError:
        return "off"
    return "on" if has_commit else "off"


def with_branch(text: str, papers: Papers) -> str:
    """Drafted guardrails, with `branch` put in if the drafter left it out, or off if it cannot work."""
    rules = parse_guardrails(text, Path(GUARDRAILS))
    start = starting_branch(papers, rules)
    if rules.wants_branch and papers.is_new and start == "off":
        lines = text.split("\n")
        lines[rules.lines["branch"] - 1] = "- branch: off"
        return "\n".join(lines)
    if rules.branch is not None or start is None:
        return text
    if rules.in_place:
        start = "off"
    if start not in ("on", "off"):
        start = f"`{start}`"
    return _with_setting(text, f"- branch: {start}")


def starting_final_review(papers: Papers) -> bool:
    return papers.is_new or papers.guardrails.final_review


def with_final_review(text: str, papers: Papers) -> str:
    """Drafted guardrails, with `final_review` put in if it starts as on and the drafter left it out."""
    rules = parse_guardrails(text, Path(GUARDRAILS))
    if "final_review" in rules.lines or not starting_final_review(papers):
        return text
    return _with_setting(text, "- final_review: on")


def _with_setting(text: str, line: str) -> str:
    title = re.match(r"# .*\n+", text)
    at = title.end() if title else 0
    gap = "" if text.startswith("- ", at) else "\n"
    return f"{text[:at]}{line}\n{gap}{text[at:]}"
