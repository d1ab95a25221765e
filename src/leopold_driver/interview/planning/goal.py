"""What the owner asked for: words, a file, or an issue."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from leopold_driver.brief import locate_plan, read_plan
from leopold_driver.brief.markdown import normalise, read_text
from leopold_driver.brief.plan import CHECKLIST
from leopold_driver.brief.plan_formats import FORMATS, plan_text, read_as
from leopold_driver.driver.control.pr.attended import run_attended
from leopold_driver.driver.control.pr.forge import GITHUB
from leopold_driver.driver.report.pull_request.mission import ISSUE_URL
from leopold_driver.errors import BriefError, UsageError
from leopold_driver.interview.papers import PLAN
from leopold_driver.text import printable

MAX_CHARACTERS = 200_000
_ADDRESS = re.compile(r"\w+://\S+|(?:[\w.-]+/[\w.-]+)?#?\d+|(?:www\.)?github\.com/\S+")
_FILE_NAME = re.compile(r"\S+\.(?:md|markdown|txt|rst|jsonl?|ya?ml)|(?:\.{0,2}|~)/\S*", re.IGNORECASE)


@dataclass(frozen=True)
class Goal:
    # The owner's own words, or their file's.
    words: str
    issue_url: str = ""
    # Anyone may have written this.
    issue: str = ""
    notice: str = ""


class _Author(msgspec.Struct):
    login: str = ""


class _Comment(msgspec.Struct, rename="camel"):
    body: str = ""
    author: _Author | None = None
    author_association: str = "NONE"
    is_minimized: bool = False


class _Issue(msgspec.Struct):
    title: str
    body: str | None = None
    state: str = "OPEN"
    comments: list[_Comment] = []


def other_tools_plan(given: str) -> Path | None:
    """The plan that is named, if another tool wrote it. Planning that anew would lose its tasks and marks."""
    if not given.strip():
        return None
    try:
        path = locate_plan(given.strip())
        text = plan_text(path)
    except BriefError:
        return None
    if not any(form.recognises(text, path) for form in FORMATS.values()):
        return None
    try:
        plan = read_as(path, None)
    except BriefError as error:
        quoted = shlex.quote(str(path))
        raise UsageError(
            f"{error}\n--plan-format is a flag of: leopold drive {quoted}\n"
            f"To have it planned anew: leopold go - < {quoted}"
        ) from None
    return None if plan.format == CHECKLIST else path


def read_goal(given: str, workspace: Path) -> Goal:
    given = given.strip()
    path = Path(os.path.expanduser(given))
    if given and os.path.isdir(path):
        raise _not_a_goal(path)
    if given and os.path.exists(path):
        return _from_file(path)
    urls = list(dict.fromkeys(match[0] for match in ISSUE_URL.finditer(given)))
    if len(urls) > 1:
        raise UsageError("Give one issue at a time, since a brief's pull request links one.")
    if urls:
        return _from_issue(urls[0], "" if _ADDRESS.fullmatch(given) else given, workspace)
    if _ADDRESS.fullmatch(given):
        raise UsageError(
            f"{given} is not an issue's URL, such as https://github.com/OWNER/NAME/issues/12."
            " For anything else, put its text in a file and give that."
        )
    if _FILE_NAME.fullmatch(given):
        raise BriefError("no such file; give one that exists, or say what you want in words", path)
    return in_words(given)


def in_words(text: str, notice: str = "") -> Goal:
    words = printable(normalise(text)).strip()
    if not words:
        raise UsageError('The goal is empty. Say what you want, as in: leopold go "add CSV export"')
    if len(words) > MAX_CHARACTERS:
        raise UsageError(f"The goal is longer than {MAX_CHARACTERS:,} characters. Give a part of it.")
    return Goal(words, notice=notice)


def _not_a_goal(folder: Path) -> UsageError:
    try:
        locate_plan(folder)
    except BriefError:
        return BriefError("is a folder; give a file, or say what you want in words", folder)
    return UsageError(f"{folder} has a brief already. To run it: leopold drive {shlex.quote(str(folder))}")


def _from_file(path: Path) -> Goal:
    text = read_text(path)
    if not (path.is_file() and _has_open_items(path)):
        return in_words(text)
    quoted = shlex.quote(str(path))
    if path.name == PLAN:
        raise UsageError(
            f"{path} is a plan already. To run it: leopold drive {quoted}\n"
            f"To have it planned anew: leopold go - < {quoted}"
        )
    # A spec often has boxes too, so only the owner can tell.
    notice = f"{path} is taken as the goal, and will not be ticked. To run it as it stands instead:"
    return in_words(text, f"{notice} leopold drive {quoted}")


def _has_open_items(path: Path) -> bool:
    try:
        return any(not item.ticked for item in read_plan(path).items)
    except BriefError:
        return False


def _from_issue(url: str, words: str, workspace: Path) -> Goal:
    issue = _fetch(url, workspace)
    parts = [f"# {issue.title}", issue.body or ""]
    for comment in issue.comments:
        if not comment.is_minimized:
            author = comment.author or _Author()
            parts.append(f"## Comment by {author.login} ({comment.author_association})\n\n{comment.body}")
    text = printable(normalise("\n\n".join(parts)))
    notices = []
    if issue.state != "OPEN":
        notices.append("This issue is closed.")
    if len(text) > MAX_CHARACTERS:
        notices.append(f"Only the issue's first {MAX_CHARACTERS:,} characters are read.")
    return Goal(words, url, text[:MAX_CHARACTERS], " ".join(notices))


def _fetch(url: str, workspace: Path) -> _Issue:
    if not shutil.which("gh"):
        raise UsageError("An issue is read with GitHub's `gh`. Install it, and run `gh auth login`.")
    host = url.split("/")[2]
    if host != GITHUB and run_attended("gh", "auth", "status", "-h", host, cwd=workspace).returncode:
        raise UsageError(f"{host} is not a GitHub that gh is logged in to. Run `gh auth login -h {host}`.")
    ran = run_attended("gh", "issue", "view", url, "--json", "title,body,state,comments", cwd=workspace)
    if ran.returncode:
        cause = ran.stderr.strip() or f"exit status {ran.returncode}"
        raise UsageError(f"gh could not read {url}: {cause}\nCheck the URL, and `gh auth status`.")
    try:
        return msgspec.json.decode(ran.stdout, type=_Issue)
    except msgspec.MsgspecError as error:
        raise UsageError(f"gh's account of {url} cannot be read ({error}). Upgrade gh.") from error
