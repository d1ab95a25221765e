"""A draft laid over the brief on disk, and read as the driver would read it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.brief import Guardrails, Plan, parse_guardrails, parse_plan
from leopold_driver.brief.boxes import Box, with_state
from leopold_driver.brief.markdown import MAX_BYTES, normalise, parse_blocks
from leopold_driver.brief.markers import read_markers
from leopold_driver.brief.plan import boxes_by_key
from leopold_driver.errors import BriefError
from leopold_driver.interview.papers import CHARTER, GUARDRAILS, NAMES, PLAN, Papers
from leopold_driver.interview.starting import with_branch, with_final_review
from leopold_driver.interview.withheld import STAND_IN, restore, withhold


@dataclass(frozen=True)
class Revision:
    """A brief that the driver would accept, and how it differs from `papers`."""

    papers: Papers
    shown: Mapping[str, str]
    """The files that change, with secrets withheld."""

    whole: Mapping[str, str]
    """The same files, as they would be written."""

    plan: Plan
    guardrails: Guardrails
    workspace: Path


def revise(papers: Papers, drafted: Mapping[str, str]) -> Revision:
    """Raises `BriefError`, in words that are meant for the drafter and hold no secret."""
    before = papers.shown
    texts = before | {name: _tidy(name, text, before[name]) for name, text in drafted.items()}
    if not papers.saved and (missing := [name for name in NAMES if name not in drafted]):
        raise BriefError(f"a new brief needs all four files, and this lacks {', '.join(missing)}")
    texts[PLAN] = _with_true_ticks(texts[PLAN], before[PLAN])
    plan = parse_plan(texts[PLAN], Path(PLAN))
    parse_blocks(texts[CHARTER], Path(CHARTER))
    texts[GUARDRAILS] = with_final_review(texts[GUARDRAILS], papers)
    texts[GUARDRAILS] = with_branch(texts[GUARDRAILS], papers)
    guardrails = parse_guardrails(texts[GUARDRAILS], Path(GUARDRAILS))
    shown = {name: text for name, text in texts.items() if text != before[name]}
    whole = dict(shown)
    if GUARDRAILS in shown:
        whole[GUARDRAILS] = _with_secrets(shown[GUARDRAILS], guardrails, papers)
    return Revision(papers, shown, whole, plan, guardrails, papers.workspace(guardrails))


def lost_ticks(new: str, old: str) -> list[str]:
    """The text of each ticked box that the new plan no longer has."""
    kept = _boxes(new)
    lost = (box for name, box in _boxes(old).items() if box.ticked and name not in kept)
    return [read_markers(box.blocks).text for box in lost]


def _tidy(name: str, text: str, old: str) -> str:
    if re.search("[\0\x1b\ud800-\udfff]", text):
        raise BriefError("holds a control character; remove it", Path(name))
    if len(text.encode()) > MAX_BYTES // 2:
        raise BriefError("is larger than half a megabyte; shorten it", Path(name))
    if not (text := normalise(text).rstrip()):
        raise BriefError("is empty; leave a file out to keep it as it is", Path(name))
    return old if text == old.rstrip() else text + "\n"


def _with_true_ticks(new: str, old: str) -> str:
    known, lines = _boxes(old), new.split("\n")
    for name, box in _boxes(new).items():
        if name not in known and box.ticked:
            cause = "this ticked box is new; keep a finished item's wording, and leave a new item open"
            raise BriefError(cause, Path(PLAN), box.line)
        if name in known and box.ticked != known[name].ticked:
            lines[box.line - 1] = with_state(lines[box.line - 1], known[name].ticked)
    return "\n".join(lines)


def _boxes(plan: str) -> dict[str, Box]:
    return boxes_by_key(plan, Path(PLAN))


def _with_secrets(shown: str, rules: Guardrails, papers: Papers) -> str:
    secrets = withhold(papers.text(GUARDRAILS))[1]
    whole = restore(shown, secrets)
    moved = BriefError(
        "keep each line that has a WITHHELD stand-in exactly as it is and where it is, and add none; "
        "only the owner can change those, in an editor",
        Path(GUARDRAILS),
    )
    # A secret anywhere but after its key would reach the workers as prose.
    if sorted(STAND_IN.findall(shown)) != sorted(secrets) or not {*secrets} <= {*withhold(shown)[1].values()}:
        raise moved
    try:
        notify = parse_guardrails(whole, Path(GUARDRAILS)).notify
    except BriefError:
        raise moved from None
    if papers.guardrails.notify not in (None, "leo", notify) or (rules.notify is None) != (notify is None):
        raise moved
    return whole
