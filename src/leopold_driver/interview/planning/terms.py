"""What only the owner decides, and how a planner's draft is held to it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.brief import Guardrails, parse_guardrails
from leopold_driver.brief.guardrails import with_overrides
from leopold_driver.brief.project_tests import with_project_tests
from leopold_driver.driver.report.pull_request.mission import with_issue
from leopold_driver.errors import BriefError, UsageError
from leopold_driver.interview.desk import HandIn
from leopold_driver.interview.draft import Revision, revise
from leopold_driver.interview.papers import CHARTER, GUARDRAILS, MISSION, PLAN, Papers
from leopold_driver.text import listed

RUN_BUDGET_USD = 20
PLANNER_BUDGET_USD = 3.0
_BLANK_CHARTER = (
    "# Charter\n\n<!-- How you decide, one rule to a bullet. The next brief starts from it. -->\n"
)


def settings_from(flags: Mapping[str, str | list[str] | None], last: Guardrails) -> list[str]:
    """The new brief's settings, as bullets. Of the `last` brief's, only limits are kept."""
    given = {name: value for name, value in flags.items() if value is not None}
    rules = with_overrides(Guardrails(), given)
    usual: dict[str, str | list[str]] = {
        "branch": "off" if rules.in_place else "on",
        "final_review": "on",
        "budget_usd": str(RUN_BUDGET_USD),
    }
    if last.login == "subscription":
        usual["login"] = last.login
    lines = []
    for name, value in (usual | given).items():
        values = [value] if isinstance(value, str) else value
        lines += [f"- {name}: {one}" for one in values]
    lines += [f"- protect: {_code(pattern)}" for pattern in last.protect if pattern not in rules.protect]
    lines += [f"- deny: {_code(prefix)}" for prefix in last.deny if prefix not in rules.deny]
    return lines


def flags_for_plan(
    flags: Mapping[str, object], rules: Guardrails, last: Guardrails, *, is_resumed: bool
) -> dict[str, object]:
    """A new brief's limits, for a plan that gets no brief. Its own `rules` and the `flags` come first."""
    usual: dict[str, object] = {}
    # A run that is under way keeps the budget and the branch that it has.
    if not is_resumed:
        usual = {"budget_usd": RUN_BUDGET_USD, "branch": "off" if rules.in_place else "on"}
    if last.login == "subscription":
        usual["login"] = last.login
    chosen = {name: value for name, value in usual.items() if name not in rules.lines}
    chosen |= {name: value for name, value in flags.items() if value is not None}
    if last.protect:
        chosen["protect"] = list(dict.fromkeys((*rules.protect, *last.protect)))
    if last.deny:
        chosen["deny"] = list(dict.fromkeys((*rules.deny, *last.deny)))
    return chosen


@dataclass(frozen=True)
class Terms:
    # Those of a brief that does not exist yet.
    papers: Papers
    settings: Sequence[str]
    checks: tuple[str, ...] = ()
    charter: str = ""
    issue_url: str = ""
    # Whether the drive starts with nobody having read the draft.
    unseen: bool = False

    @property
    def rules(self) -> Guardrails:
        """The guardrails before the planner has added a command."""
        return parse_guardrails(self._guardrails(Guardrails()), Path(GUARDRAILS))

    @property
    def planner_budget(self) -> float:
        return min(PLANNER_BUDGET_USD, self.rules.budget_usd or PLANNER_BUDGET_USD)

    @property
    def takes_commands(self) -> bool:
        """Nothing can tell which of a planner's commands an issue put into its head."""
        return not (self.issue_url and self.unseen)

    def require_usable(self) -> None:
        """Refuse now what would fail in every draft, since the planner could not mend it."""
        sample = HandIn(mission="# Mission", plan="- [ ] Work")
        written = self.revision(sample, owner_spoke=False).guardrails.verification
        if lost := [command for command in self.checks if command not in written]:
            raise UsageError(f"--check takes one command, on one line, and not {lost[0]!r}.")

    def revision(self, draft: HandIn, *, owner_spoke: bool, whole_issue: bool = False) -> Revision:
        """The brief that this draft makes. Raises `BriefError`, in words that are meant for the planner."""
        if draft.mission is None or draft.plan is None:
            raise BriefError("a draft needs both a mission and a plan")
        commands = Guardrails()
        if self.takes_commands:
            commands = parse_guardrails(draft.guardrails or "", Path(GUARDRAILS))
        charter = self.charter or _BLANK_CHARTER
        if owner_spoke and draft.charter:
            charter = draft.charter
        texts = {
            MISSION: with_issue(draft.mission, self.issue_url, is_whole=whole_issue),
            CHARTER: charter,
            GUARDRAILS: self._guardrails(commands),
            PLAN: draft.plan,
        }
        revision = revise(self.papers, texts)
        if not self.takes_commands:
            _refuse_commands(revision)
        return revision

    def _guardrails(self, drafted: Guardrails) -> str:
        """Written anew, so that nothing of the planner's is in it but commands."""
        tests = with_project_tests(
            Guardrails(verification=drafted.verification, setup=drafted.setup), self.papers.workspace()
        )
        lists = {
            "Verification commands": dict.fromkeys((*tests.verification, *self.checks)),
            "Final checks": drafted.final_checks,
            "Setup commands": drafted.setup,
        }
        parts = ["# Guardrails", "\n".join(self.settings)]
        for title, commands in lists.items():
            if commands:
                parts += [f"## {title}", "\n".join(f"- {_code(command)}" for command in commands)]
        text = "\n\n".join(parts) + "\n"
        _refuse_smuggled_settings(text, len(self.settings))
        return text


def _refuse_smuggled_settings(text: str, settings: int) -> None:
    """A bullet in a list of commands is read as a setting if it has the form of one."""
    last_line = settings + 2
    for name, line in parse_guardrails(text, Path(GUARDRAILS)).lines.items():
        if line > last_line:
            raise BriefError(f'a command reads as the setting "{name}"; leave it out', Path(GUARDRAILS))


def _refuse_commands(revision: Revision) -> None:
    owners = revision.guardrails.verification
    drafted = [command for box in revision.plan.boxes for command in (box.tool, *box.checks) if command]
    if unseen := [command for command in drafted if command not in owners]:
        raise BriefError(
            "nobody will read this plan before it runs, so it can have no @check or @tool; say what must"
            f" hold with @scenario, and take these out: {listed(unseen)}",
            Path(PLAN),
        )


def _code(text: str) -> str:
    if "`" not in text:
        return f"`{text}`"
    marks = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{marks} {text} {marks}"
