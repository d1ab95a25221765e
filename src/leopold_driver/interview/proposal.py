"""What the owner is shown before accepting a draft."""

import difflib
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from leopold_driver.brief import Guardrails
from leopold_driver.brief.project_tests import with_project_tests
from leopold_driver.interview.draft import Revision, lost_ticks
from leopold_driver.interview.papers import PLAN
from leopold_driver.interview.starting import starting_branch, starting_final_review
from leopold_driver.interview.template import setting
from leopold_driver.text import counted, fenced, one_line

_CAPS = (
    "time_budget",
    "item_timeout",
    "max_attempts",
    "max_failures",
    "max_iterations",
    "max_turns",
)
_LOOSE = {
    "auto_commit": True,
    "review": False,
    "final_review": False,
    "overage": "allow",
    "on_escalation": "park",
    "in_place": True,
    "connectors": True,
    "login": "key",
}
_LOCKS = ("hooks", "auto", "kernel")
_PROOFS = ("off", "on", "require")


def proposal(revision: Revision) -> str:
    """Markdown. The drafter's words are all in code blocks, where nothing can hide or pose as ours."""
    before = revision.papers.shown
    rules = with_project_tests(revision.guardrails, revision.workspace)
    parts = []
    for name, text in revision.shown.items():
        shown = fenced(_diff(before[name], text), "diff") if before[name] else fenced(text, "markdown")
        parts.append(f"## {name}{' (changed)' if before[name] else ''}\n\n{shown}")
    items = [item for item in revision.plan.items if not item.ticked]
    commands = [*rules.setup, *rules.verification, *rules.final_checks]
    commands += [command for item in items for command in (item.tool, *item.checks) if command]
    parts += _section("Commands that a drive will run", dict.fromkeys(commands))
    old = replace(
        revision.papers.guardrails,
        branch=starting_branch(revision.papers, rules),
        final_review=starting_final_review(revision.papers),
    )
    parts += _section("Guardrails that this loosens", loosened(old, rules))
    gone = lost_ticks(revision.shown.get(PLAN, before[PLAN]), before[PLAN])
    parts += _section("Finished items that this removes", gone)
    parts += _section(
        "Notices", filter(None, (*revision.plan.notices, *rules.notices, rules.verification_notice))
    )
    unchecked = sum(not (item.checks or item.tool or item.human) for item in items)
    budget = _budget(rules)
    parts.append(f"{counted(len(items), 'open item')}, {unchecked} with no check of its own. {budget}")
    return "\n\n".join(parts)


def _budget(rules: Guardrails) -> str:
    if rules.budget_usd is not None:
        return f"A budget of ${rules.budget_usd:.2f}."
    if rules.budget_is_none:
        return "No budget."
    return f"No budget on a subscription, and ${rules.budget(is_billed=True):.2f} where a key pays."


def loosened(old: Guardrails, new: Guardrails) -> Iterator[str]:
    changed = [name for name in _CAPS if (getattr(new, name) or math.inf) > (getattr(old, name) or math.inf)]
    for is_billed in (True, False):
        if (new.budget(is_billed=is_billed) or math.inf) > (old.budget(is_billed=is_billed) or math.inf):
            changed.insert(0, "budget_usd")
            break
    changed += [name for name, loose in _LOOSE.items() if getattr(old, name) != getattr(new, name) == loose]
    if _LOCKS.index(new.lock) < _LOCKS.index(old.lock):
        changed.append("lock")
    if _PROOFS.index(new.proof) < _PROOFS.index(old.proof):
        changed.append("proof")
    if old.wants_branch and not new.wants_branch:
        changed.append("branch")
    if old.until not in (None, new.until):
        changed.append("until")
    if new.workspace != old.workspace:
        changed.append("workspace")
    for name in changed:
        yield f"{name}: {setting(new, name)} (was {setting(old, name)})"
    if new.verification_is_none and not old.verification_is_none:
        yield "verification: none, so not even the project's own test command runs"
    if new.notify and not old.notify:
        yield f"notify: news of the run goes to {new.notify}"
    yield from (f"allow: the gate lets through {prefix}" for prefix in new.allow if prefix not in old.allow)
    kept = (name for name in new.credentials if name not in ("hide", *old.credentials))
    yield from (f"credentials: commands get {'all of yours' if name == 'keep' else name}" for name in kept)
    yield from (f"writable: commands may write {path}" for path in new.writable if path not in old.writable)
    for name in ("deny", "protect", "verification", "final_checks"):
        dropped = (entry for entry in getattr(old, name) if entry not in getattr(new, name))
        yield from (f"{name}: no longer has {one_line(entry)}" for entry in dropped)


def _section(title: str, lines: Iterable[str]) -> list[str]:
    text = "\n".join(lines)
    return [f"## {title}\n\n{fenced(text)}"] if text else []


def _diff(old: str, new: str) -> str:
    lines = difflib.unified_diff(old.rstrip().split("\n"), new.rstrip().split("\n"), lineterm="")
    return "\n".join(list(lines)[2:])
