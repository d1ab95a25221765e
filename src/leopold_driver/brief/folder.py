"""Finding a brief, and loading its files together."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from ..claude_home import claude_folder
from ..errors import BriefError
from ..files import real_path
from .branch_names import as_branch_part
from .guardrails import Guardrails, given_commands, with_overrides
from .guardrails_parser import parse_guardrails
from .markdown import normalise, parse_blocks, read_text
from .plan import CHECKLIST, Plan
from .plan_formats import read_as, tasks_for_design
from .project_tests import with_project_tests
from .selection import Only, chosen_keys

_PLAN = "PLAN.md"
_TASKS = "tasks.md"
_COMPANIONS = _MISSION, _CHARTER, _GUARDRAILS = ("MISSION.md", "CHARTER.md", "GUARDRAILS.md")
DEFAULT_FOLDER = ".leopold"


@dataclass(frozen=True)
class Brief:
    """What to build, how to decide, and within which limits. Make one with `Brief.load`."""

    folder: Path
    plan_path: Path
    charter_path: Path | None
    decisions_path: Path
    report_path: Path
    stop_path: Path
    allow_git_path: Path
    workspace: Path
    mission: str = field(repr=False)
    charter: str = field(repr=False)
    guardrails: Guardrails = field(repr=False)
    plan: Plan = field(repr=False)
    notices: tuple[str, ...]
    files: tuple[Path, ...] = field(repr=False)
    # The verification commands that the brief itself lists, and those that `--check` adds.
    listed_checks: tuple[str, ...] = ()
    added_checks: tuple[str, ...] = ()
    # The keys of the items that `--only` picks. Empty for "all", and None if it was not given.
    only: tuple[str, ...] | None = None
    format_was_given: bool = False
    # What `load` was given, but for the format.
    options: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def load(
        cls,
        path: str | Path | None = None,
        *,
        plan_format: str | None = None,
        check: str | Sequence[str] | None = None,
        only: Only | None = None,
        **overrides: object,
    ) -> Self:
        """Read a brief's folder or a lone plan; with no path, the nearest `.leopold/` upward.

        `plan_format` says how to read the plan, `check` adds a verification command or several, and `only`
        picks items, as in "2,5-7" or [2, 5].
        `overrides` are guardrail keys that beat the file, as in `budget_usd=20` or `time_budget="90m"`.
        `verification` and `final_checks` take a command, a list of them, or "none".
        Raises `BriefError`, which names the file, the line and the cause.
        """
        plan_path = locate_plan(path)
        brief = cls.around(read_as(plan_path, plan_format), plan_path, overrides)
        brief = brief.also_checking(given_commands("check", () if check is None else check))
        return replace(
            brief,
            only=None if only is None else chosen_keys(brief.plan, only),
            format_was_given=plan_format is not None,
            options={"check": check, "only": only, **overrides},
        )

    def reread_as(self, plan_format: str) -> Self:
        return self.load(self.plan_path, plan_format=plan_format, **self.options)

    @classmethod
    def around(cls, plan: Plan, plan_path: Path, overrides: Mapping[str, object]) -> Self:
        """The brief of a plan that has been read already."""
        folder = plan_path.parent
        notices = list(plan.notices)
        notices += (
            f"{plan_path}:{item.line}: your answer alone ticks a @human item, so its @check is not run"
            for item in plan.items
            if item.human and item.checks and not item.ticked
        )
        companions = _companions_of(plan_path)
        if unread := _unread_beside(plan_path, companions):
            notices.append(f"{plan_path} is a lone checklist, so {', '.join(unread)} beside it is not read")
        texts = {name: _read_optional(file) for name, file in companions.items()}
        mission, charter, rules = (texts.get(name, "") for name in _COMPANIONS)
        charter_path, rules_path = companions.get(_CHARTER), companions[_GUARDRAILS]
        # A charter that cannot be parsed must be refused now, not at the night's first fork.
        parse_blocks(charter, charter_path or plan_path)
        guardrails = with_overrides(_with_checks_of(plan, parse_guardrails(rules, rules_path)), overrides)
        # Claude Code keeps every project's plans in one folder, and one's decisions must not bind another.
        prefix = f"{plan_path.stem}." if plan.format != CHECKLIST and _is_claudes(folder) else ""
        decisions, report = (file_named(folder, prefix + name) for name in ("DECISIONS.md", "REPORT.md"))
        stop, allow_git = (file_named(folder, name) for name in ("STOP", "ALLOW_GIT"))
        if plan_path in (decisions, report):
            raise BriefError("the driver writes a file of this name; give the plan another", plan_path)
        workspace = find_workspace(guardrails, rules_path, overridden=overrides.get("workspace") is not None)
        brief = cls(
            folder=folder,
            plan_path=plan_path,
            charter_path=charter_path,
            decisions_path=decisions,
            report_path=report,
            stop_path=stop,
            allow_git_path=allow_git,
            workspace=workspace,
            mission=mission,
            charter=charter,
            guardrails=guardrails,
            plan=plan,
            notices=(*notices, *guardrails.notices),
            files=(plan_path, *companions.values(), decisions, report, stop, allow_git),
            listed_checks=guardrails.verification,
        )
        return brief.working_in(workspace)

    def working_in(self, workspace: Path) -> Self:
        """The brief for this workspace, whose test command it takes if it lists none of its own."""
        listed = replace(self.guardrails, verification=self.listed_checks, verification_source=None)
        guardrails = with_project_tests(listed, workspace)
        verification = tuple(dict.fromkeys((*guardrails.verification, *self.added_checks)))
        guardrails = replace(guardrails, verification=verification)
        notices = [notice for notice in self.notices if notice != self.guardrails.verification_notice]
        if guardrails.verification_notice:
            notices.append(guardrails.verification_notice)
        return replace(self, workspace=workspace, guardrails=guardrails, notices=tuple(notices))

    def also_checking(self, commands: Sequence[str]) -> Self:
        added = tuple(dict.fromkeys((*self.added_checks, *commands)))
        if added == self.added_checks:
            return self
        return replace(self, added_checks=added).working_in(self.workspace)

    @property
    def commits_each_item(self) -> bool:
        return self.guardrails.auto_commit or self.allow_git_path.exists()

    @property
    def name(self) -> str:
        """Its folder's, or for `.leopold` the folder that holds it, or a lone checklist's stem."""
        is_named_by_folder = self.plan_path.name == _TASKS and self.plan.format != CHECKLIST
        if self.plan_path.name.lower() != _PLAN.lower() and not is_named_by_folder:
            return self.plan_path.stem
        if self.folder.name == DEFAULT_FOLDER:
            return self.folder.parent.name
        return self.folder.name

    @property
    def branch_name(self) -> str | None:
        """The branch that the guardrails ask for, if any."""
        if not self.guardrails.wants_branch:
            return None
        if self.guardrails.branch == "on":
            return f"leopold/{as_branch_part(self.name)}"
        return self.guardrails.branch

    def command(self, name: str, *arguments: object) -> str:
        """What the owner should type, from any folder."""
        path = self.plan_path
        if path.name.lower() == _PLAN.lower() and not tasks_for_design(path):
            path = self.folder
        return " ".join(["leopold", name, shlex.quote(str(path)), *map(str, arguments)])


def locate_plan(path: str | Path | None = None, *, or_tasks: bool = True) -> Path:
    """The plan's file. With `or_tasks`, a folder's tasks.md stands in for a PLAN.md."""
    given = _nearest_brief() if path is None else Path(os.path.expanduser(path))
    if os.path.isfile(given):
        # Only the folder is resolved: a plan that is a link still belongs to the brief that links to it.
        folder = real_path(given.parent)
        if given.name.lower() not in (name.lower() for name in (_PLAN, *_COMPANIONS)):
            return folder / given.name
    elif os.path.isdir(given):
        folder = real_path(given)
    else:
        raise BriefError("no such brief; give a folder that holds PLAN.md, or a Markdown checklist", given)
    for candidate in (folder, folder / DEFAULT_FOLDER):
        if candidate.is_dir() and (plan := file_named(candidate, _PLAN)).is_file():
            if or_tasks and given.name != plan.name:
                return tasks_for_design(plan) or plan
            return plan
    if or_tasks and (tasks := file_named(folder, _TASKS)).is_file():
        return tasks
    raise BriefError(f"has no {_PLAN}; write one, or give the path of a Markdown checklist", folder)


def _nearest_brief() -> Path:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / DEFAULT_FOLDER).is_dir():
            _refuse_if_overtaken(folder / DEFAULT_FOLDER)
            return folder / DEFAULT_FOLDER
    raise BriefError(f"no {DEFAULT_FOLDER}/ folder in {here} or above it; give the path of a brief")


def _refuse_if_overtaken(default: Path) -> None:
    """`leopold go` puts later briefs inside the first, each with a .gitignore, and either may be meant."""
    own = file_named(default, _PLAN)
    since = own.stat().st_mtime if own.is_file() else 0.0
    plans = (plan for plan in default.glob(f"*/{_PLAN}") if plan.with_name(".gitignore").is_file())
    later = [plan for plan in plans if plan.is_file() and plan.stat().st_mtime > since]
    if later:
        newest = max(later, key=lambda plan: plan.stat().st_mtime).parent
        cause = f"holds a later brief, so give the path of the one that you mean, such as {newest}"
        raise BriefError(cause, default)


def file_named(folder: Path, name: str) -> Path:
    """The file of this name in any letter case, or where it would be."""
    try:
        found = sorted(e for e in folder.iterdir() if e.name.lower() == name.lower() and not e.is_dir())
    except OSError as error:
        raise BriefError(f"cannot be read: {error.strerror}", folder) from error
    if len(found) > 1 and name.endswith(".md"):
        raise BriefError(f"holds both {found[0].name} and {found[1].name}; keep one of the two", folder)
    return found[0] if found else folder / name


def _companions_of(plan_path: Path) -> dict[str, Path]:
    """The other files that the owner writes for this plan, by their usual names. They need not exist.

    Limits hold for any checklist beside them. A mission says when PLAN.md is done, so it fits no other.
    """
    names: tuple[str, ...] = _COMPANIONS
    if plan_path.name.lower() != _PLAN.lower():
        names = (_GUARDRAILS,)
        # With no guardrails beside it, a CHARTER.md is as likely to be about the project's governance.
        if os.path.lexists(file_named(plan_path.parent, _GUARDRAILS)):
            names = (_CHARTER, _GUARDRAILS)
    return {name: file_named(plan_path.parent, name) for name in names}


def _unread_beside(plan_path: Path, companions: dict[str, Path]) -> list[str]:
    others = (file_named(plan_path.parent, name) for name in _COMPANIONS if name not in companions)
    return [file.name for file in others if file.exists()]


def _with_checks_of(plan: Plan, guardrails: Guardrails) -> Guardrails:
    if guardrails.verification_is_none and plan.checks:
        notice = "The guardrails list no verification command, by your choice, so the plan's are not run."
        return replace(guardrails, notices=(*guardrails.notices, notice))
    return replace(guardrails, verification=tuple(dict.fromkeys((*guardrails.verification, *plan.checks))))


def _is_claudes(folder: Path) -> bool:
    """Whether it is where Claude Code's plan mode saves, which is no project even if it is kept in git."""
    settings = claude_folder()
    return folder == real_path(settings / "plans")


def _read_optional(path: Path) -> str:
    # A link to nowhere is an error, not a brief without guardrails.
    return normalise(read_text(path)) if os.path.lexists(path) else ""


def find_workspace(guardrails: Guardrails, rules_path: Path, *, overridden: bool) -> Path:
    folder = rules_path.parent
    place: tuple[Path | None, int | None] = (None, None)
    if guardrails.workspace is None:
        start = Path.cwd() if _is_claudes(folder) else folder
        repositories = (parent for parent in (start, *start.parents) if (parent / ".git").exists())
        # A home folder that is kept in git, for its dotfiles, is nobody's project.
        workspace = next((root for root in repositories if not _is_too_wide(root)), Path.cwd())
    elif overridden:
        workspace = Path.cwd() / os.path.expanduser(guardrails.workspace)
    else:
        workspace = folder / os.path.expanduser(guardrails.workspace)
        place = (rules_path, guardrails.lines["workspace"])
    workspace = real_path(workspace)
    if not os.path.isdir(workspace):
        raise BriefError(f"the workspace {workspace} is not a folder; create it, or name another", *place)
    if _is_too_wide(workspace):
        raise BriefError(
            f"the workspace cannot be {workspace}, which is or holds your home folder; "
            'name a project with --workspace or the "workspace" key',
            *place,
        )
    return workspace


def _is_too_wide(folder: Path) -> bool:
    return Path.home().resolve().is_relative_to(folder)
