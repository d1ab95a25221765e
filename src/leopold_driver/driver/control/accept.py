"""Agreeing with a decision, and making a finding an item."""

import re
from dataclasses import replace
from pathlib import Path

from anyio import to_thread

from leopold_driver.brief import Brief, Item, parse_plan
from leopold_driver.brief.markdown import mask_code, normalise, read_text, write_text
from leopold_driver.brief.plan import CHECKLIST, keys_for
from leopold_driver.brief.plan_formats import FORMATS
from leopold_driver.driver.journal.findings import Finding
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.journal.inbox import Message
from leopold_driver.driver.journal.records import DecisionAccepted, FindingAccepted
from leopold_driver.driver.workspace.ledger import Ledger
from leopold_driver.errors import BriefError, UsageError

_HEADING = "## Found along the way"
# An editor that wraps the line could bring a marker to the start of one, and HTML could hide words.
_MAY_BE_MORE_THAN_TEXT = re.compile(r"[@＠<]|\]\(|\(\s*after", re.IGNORECASE)


def parse_name(word: str) -> tuple[str, int]:
    match = re.fullmatch(r"([DF])([0-9]{1,9})", word.upper())
    if match is None:
        raise UsageError(f"Name a decision, such as D3, or a finding, such as F2, and not {word!r}.")
    return match[1], int(match[2])


def finding_to_add(brief: Brief, history: History, number: int) -> Finding:
    finding = history.findings.numbered(number)
    if finding is None:
        raise UsageError(f"There is no finding F{number}. `leopold report` lists those that there are.")
    if brief.plan.format != CHECKLIST:
        raise UsageError(
            f"{brief.plan_path.name} is a {brief.plan.format} plan, and Leopold adds no task to another"
            f" tool's file. Add this one there yourself, and the next drive takes it up:\n{finding.text}"
        )
    return finding


def with_item(text: str, path: Path, words: str) -> tuple[str, Item]:
    """The plan with a last item that says these words and has no marker, unless it has that item already."""
    before = parse_plan(text, path, strict=False)
    wordings = [words, _as_code(words)]
    for key in keys_for(wordings):
        if item := before.find(key):
            return text, item
    if _MAY_BE_MORE_THAN_TEXT.search(mask_code(words)):
        wordings.remove(words)
    for wording in wordings:
        longer = _appended(text, f"- [ ] {wording}")
        try:
            after = parse_plan(longer, path, strict=False)
        except BriefError:
            continue
        *others, item = after.boxes
        bare = Item(item.number, item.key, wording, item.body, item.line, False, item.headings)
        is_harmless = after.unread == before.unread and _signs(longer, path) == _signs(text, path)
        if item == bare and is_harmless and replace(after, boxes=tuple(others)) == before:
            return longer, item
    raise UsageError(
        f"An item cannot be added at the end of {path.name}: is a code fence or a comment left open there?"
        f" Close it, or add the item yourself:\n{words}"
    )


async def take_acceptance(ledger: Ledger, message: Message) -> None:
    letter, number = parse_name(message.text)
    if letter == "D":
        ledger.record(DecisionAccepted(number, message.id))
        return
    finding = finding_to_add(ledger.brief, ledger.history, number)
    if not ledger.has_plan:
        raise UsageError(f"{ledger.brief.plan_path} is not there now. Bring it back, then accept again.")
    # No tick may come between the reading and the writing. After a crash, accepting again finds the item.
    async with ledger.one_at_a_time:
        item = await to_thread.run_sync(_add_to_plan, ledger.brief.plan_path, finding.text)
        ledger.record(FindingAccepted(number, message.id, is_open=not item.ticked), item)


def _add_to_plan(path: Path, words: str) -> Item:
    text = read_text(path)
    longer, item = with_item(text, path, words)
    if longer != text:
        write_text(path, longer)
    return item


def _as_code(words: str) -> str:
    ticks = "`" * max(len(run) + 1 for run in re.findall("`*", words))
    return f"See to this: {ticks} {words} {ticks}"


def _appended(text: str, line: str) -> str:
    end = next((end for end in ("\r\n", "\r") if end in text), "\n")
    lines = [line]
    if re.findall(r"(?m)^#.*\S", normalise(text))[-1:] != [_HEADING]:
        lines = ["", _HEADING, "", line]
    if not text.endswith(end):
        text += end
    return text + "".join(one + end for one in lines)


def _signs(text: str, path: Path) -> list[str]:
    """The other tools whose plan it could be taken for."""
    return [name for name, form in FORMATS.items() if form.recognises(text, path)]
