"""The owner's standing rulings: the project's last charter, and what they have answered or overruled."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.brief import Decision, Guardrails, read_decisions
from leopold_driver.brief.folder import DEFAULT_FOLDER, file_named
from leopold_driver.brief.markdown import parse_blocks, strip_comments
from leopold_driver.driver.control.charter_rules import RULINGS, charter_line, settles_a_fork
from leopold_driver.driver.journal.file import read_journal
from leopold_driver.driver.journal.fold import fold
from leopold_driver.driver.journal.folder import StateFolder, state_root
from leopold_driver.driver.journal.guidance import is_guidance
from leopold_driver.errors import LeopoldError
from leopold_driver.interview.papers import CHARTER, GUARDRAILS, PLAN, Papers


@dataclass(frozen=True)
class Standing:
    # The charter to start from, with the rulings in it. Empty if there is neither.
    charter: str
    # The files that it was put together from.
    sources: tuple[Path, ...]


def earlier_briefs(workspace: Path) -> list[Papers]:
    """Those in `.leopold/`, and those elsewhere that were driven in this workspace."""
    default = workspace / DEFAULT_FOLDER
    folders = [default, *sorted(default.glob("*/")), *_driven_in(workspace)]
    briefs = []
    for folder in dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()):
        # A brief that cannot be read is no reason to refuse a new one.
        with suppress(LeopoldError, OSError):
            briefs.append(Papers.read(folder))
    return briefs


def last_guardrails(briefs: Sequence[Papers]) -> Guardrails:
    last = _latest([brief for brief in briefs if GUARDRAILS in brief.saved], GUARDRAILS)
    return last.guardrails if last else Guardrails()


def standing_in(briefs: Sequence[Papers]) -> Standing:
    last = _latest([brief for brief in briefs if _has_charter(brief)], CHARTER)
    sources = [last.paths[CHARTER]] if last else []
    # An older ruling was offered to that charter. If it is not there, the owner took it out.
    since = last.paths[CHARTER].stat().st_mtime if last else 0.0
    rulings: list[Decision] = []
    rules: dict[Decision, str] = {}
    for brief in briefs:
        log = file_named(brief.folder, "DECISIONS.md")
        found = [one for one in _rulings_in(log) if brief is last or one.time >= since]
        rulings += found
        if found:
            sources.append(log)
            rules |= _worded_as_rules(brief, found)
    return Standing(with_rulings(last.text(CHARTER) if last else "", rulings, rules), tuple(sources))


def standing_for(papers: Papers, earlier: Sequence[Papers]) -> Standing:
    """What an interview adds to this brief's charter. One that has a charter gains only its own rulings."""
    if not _has_charter(papers):
        return standing_in(earlier)
    standing = standing_in([papers])
    if standing.charter.rstrip() == papers.text(CHARTER).rstrip():
        return Standing("", ())
    return standing


def with_rulings(charter: str, rulings: Iterable[Decision], rules: Mapping[Decision, str]) -> str:
    """The charter with a clause for each. A later ruling on a question replaces an earlier one."""
    lines = charter.rstrip().splitlines()
    latest = {ruling.fork: ruling for ruling in sorted(rulings, key=lambda ruling: ruling.time)}
    for ruling in latest.values():
        clause = rules.get(ruling) or charter_line(ruling.fork, ruling.decision)
        if clause in lines:
            continue
        outdated = [rule for earlier, rule in rules.items() if earlier.fork == ruling.fork]
        opening = charter_line(ruling.fork, "")
        lines = [
            line for line in lines or ["# Charter"] if not (line.startswith(opening) or line in outdated)
        ]
        if [line for line in lines if line.startswith("#")][-1:] != [RULINGS]:
            lines += ["", RULINGS, ""]
        lines.append(clause)
    return "".join(f"{line}\n" for line in lines)


def _rulings_in(log: Path) -> Iterator[Decision]:
    with suppress(LeopoldError, OSError):
        for one in read_decisions(log):
            if (
                one.by == "owner"
                and one.fork
                and one.decision
                and settles_a_fork(one)
                and not is_guidance(one)
            ):
                yield one


def _worded_as_rules(brief: Papers, rulings: Iterable[Decision]) -> dict[Decision, str]:
    with suppress(LeopoldError, OSError):
        rules = StateFolder(brief.paths[PLAN]).history().rules
        return {ruling: rules[ruling.number] for ruling in rulings if ruling.number in rules}
    return {}


def _has_charter(brief: Papers) -> bool:
    # With no guardrails beside it, a CHARTER.md is as likely to be about the project's governance.
    if GUARDRAILS not in brief.saved and DEFAULT_FOLDER not in brief.folder.parts:
        return False
    blocks = parse_blocks(brief.text(CHARTER))
    return any(block.kind != "heading" and strip_comments(block.text).strip() for block in blocks)


def _latest(briefs: Sequence[Papers], name: str) -> Papers | None:
    return max(briefs, key=lambda brief: brief.paths[name].stat().st_mtime, default=None)


def _driven_in(workspace: Path) -> Iterator[Path]:
    for journal in state_root().glob("briefs/*/journal.jsonl"):
        with suppress(LeopoldError, OSError):
            history = fold(read_journal(journal))
            if history.plan_path and history.workspace == workspace:
                yield history.plan_path.parent
