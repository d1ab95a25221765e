"""What a run is told of the past: its last report, what the owner has said since, and others' reports."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from leopold_driver.leo import archive
from leopold_driver.leo.archive import Said, words
from leopold_driver.leo.config.values import Config, Task
from leopold_driver.leo.permissions.audience import Audience
from leopold_driver.text import one_line

_OWN_REPORT_CHARACTERS = 2000
_OTHER_REPORTS_CHARACTERS = 8000
_MESSAGE_CHARACTERS = 400
_MOST_MESSAGES = 20
_FIRST_MESSAGES = 3
_LAST_MESSAGES = 4
_EARLIER_MESSAGES = 5
_EARLIER_REPORTS = 10
_EARLIER_SECONDS = 30 * 86400
_SEARCHED_MESSAGES = 5000
_SEARCHED_CHARACTERS = 4000
# Enough for "invoices" to meet "invoice", in any language.
_STEM = 5


@dataclass(frozen=True)
class Recall:
    report: Said | None = None
    since: Sequence[Said] = ()
    left_out: int = 0
    earlier: Sequence[Said] = ()
    """What the owner said before the last report, and which may answer one before it."""

    others: dict[str, Said | None] = field(default_factory=dict)


def recall_for(config: Config, task: Task, audience: Audience, instructions: str) -> Recall:
    """It blocks. The archive gives only what `audience` may see."""
    names = [name for name in task.context_from if name in config.tasks or name in config.broken]
    if not config.database.exists():
        return Recall(others=dict.fromkeys(names))
    others = {
        name: _cut(archive.last_report(config, name, audience), _OTHER_REPORTS_CHARACTERS // len(names))
        for name in names
    }
    last = archive.last_report(config, task.name, audience)
    if last is None:
        return Recall(others=others)
    # Or a report on the weather would bring back the invoice that was paid before it.
    lately = archive.reports_since(config, time.time() - _EARLIER_SECONDS, None, audience)
    before = [each for each in lately if each.name == task.name and each.time < last.time][-_EARLIER_REPORTS:]
    start = min(each.time for each in (*before, last))
    said = archive.owner_said_since(config, start, audience, _SEARCHED_MESSAGES)
    since = [each for each in said if each.time > last.time]
    older = [each for each in said if each.time <= last.time]
    chosen = chosen_from(since, last.text, instructions)
    earlier = _answers(older, "\n".join(each.text for each in before))
    return Recall(_cut(last, _OWN_REPORT_CHARACTERS), chosen, len(since) - len(chosen), earlier, others)


def chosen_from(said: Sequence[Said], report: str, instructions: str) -> list[Said]:
    """The first, which may answer the report, the last, and those that share most with it or the task."""
    places = range(len(said))
    on_task = _scores(said, instructions)
    scores = [3 * own + other for own, other in zip(_scores(said, report), on_task, strict=True)]
    best = sorted(places, key=lambda place: (scores[place], place), reverse=True)
    ranked = list(dict.fromkeys([*places[:_FIRST_MESSAGES], *places[-_LAST_MESSAGES:], *best]))
    return [_shortened(said[place], report) for place in sorted(ranked[:_MOST_MESSAGES])]


def _answers(said: Sequence[Said], reports: str) -> list[Said]:
    scores = _scores(said, reports)
    best = sorted(range(len(said)), key=lambda place: (scores[place], place), reverse=True)
    return [_shortened(said[place], reports) for place in sorted(best[:_EARLIER_MESSAGES]) if scores[place]]


def _scores(said: Sequence[Said], subject: str) -> list[float]:
    """A shared word counts for more the rarer it is, and the shorter the message."""
    wanted = _stems(subject)
    stems = [_stems(each.text[:_SEARCHED_CHARACTERS]) for each in said]
    uses = Counter(stem for each in stems for stem in each & wanted)
    weights = {stem: math.log(1 + len(said) / count) ** 2 for stem, count in uses.items()}
    return [sum(weights[stem] for stem in each & wanted) / math.log(2 + len(each)) for each in stems]


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in words.indexed(text).split()}


def _shortened(said: Said, subject: str) -> Said:
    """A long message keeps its start, and the part that has to do with the subject."""
    text = one_line(said.text)
    if len(text) <= _MESSAGE_CHARACTERS:
        return replace(said, text=text)
    half = _MESSAGE_CHARACTERS // 2
    rest = text[half:]
    shared = set(words.indexed(rest).split()) & set(words.indexed(subject).split())
    if not shared:
        return replace(said, text=one_line(text, _MESSAGE_CHARACTERS))
    return replace(said, text=f"{text[:half]} … {words.snippet(rest, sorted(shared))}")


def _cut(report: Said | None, most: int) -> Said | None:
    if report is None or len(report.text) <= most:
        return report
    return replace(report, text=f"{report.text[:most]}\n[The rest is left out.]")
