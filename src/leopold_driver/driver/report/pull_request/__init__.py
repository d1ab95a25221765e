"""A pull request's title and text, for a maintainer who knows nothing of the run. Pure."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from leopold_driver.brief import Brief
from leopold_driver.driver.journal.history import History
from leopold_driver.driver.report.pull_request.facts import Facts, facts_of
from leopold_driver.driver.report.pull_request.layout import laid_out, refreshed
from leopold_driver.driver.report.pull_request.parts import Detail, Parts
from leopold_driver.driver.report.pull_request.public import Public, defused
from leopold_driver.errors import LeopoldError
from leopold_driver.text import counted, one_line

# GitHub counts characters. Bytes are never fewer, however it counts an emoji.
MOST_BYTES = 65_535
_TITLE_WIDTH = 72


@dataclass(frozen=True)
class Description:
    facts: Facts
    public: Public
    template: str

    @property
    def title(self) -> str:
        if self.facts.mission.title:
            return self._shortened(self.facts.mission.title, _TITLE_WIDTH)
        subjects = [change.subject for change in self.facts.changes if change.subject]
        first, *others = subjects or list(self.facts.other_commits.values())
        if not others:
            return self._shortened(first, _TITLE_WIDTH)
        more = f" (and {counted(len(others), 'more change')})"
        return self._shortened(first, _TITLE_WIDTH - len(more)) + more

    def body(self, existing: str = "") -> str:
        """The text. Of an `existing` one, only the marked parts change."""
        if existing.strip():
            text = self._fitted(lambda parts: refreshed(existing, parts))
        else:
            text = self._fitted(lambda parts: laid_out(self.template, parts))
            text = text or self._fitted(lambda parts: laid_out("", parts))
        if text is None:
            raise LeopoldError(
                "What people wrote in the pull request leaves no room for its text. Shorten that."
            )
        return text

    def _fitted(self, arrange: Callable[[Mapping[str, str]], str]) -> str | None:
        for detail in _ever_less_detail(self.facts.longest_list):
            text = arrange(Parts(self.facts, self.public, detail).all())
            if len(text.encode()) <= MOST_BYTES:
                return text
        return None

    def _shortened(self, text: str, width: int) -> str:
        line = one_line(self.public.plain(text)).rstrip(".")
        if len(line) > width:
            line = line[:width].rsplit(" ", 1)[0].rstrip(",;:") + "…"
        return defused(line)


def describe(
    brief: Brief,
    history: History,
    commits: Mapping[str, str],
    *,
    template: str,
    local_paths: Mapping[Path, str],
    running: bool,
    redact: Callable[[str], str],
) -> Description:
    """`commits` are the pull request's, oldest first, with their subjects."""
    public = Public(redact, local_paths)
    # A secret of several lines would not be recognised once the mission is in paragraphs.
    facts = facts_of(brief.plan, redact(brief.mission), history, commits, running=running)
    return Description(facts, public, redact(template))


def _ever_less_detail(entries: int) -> Iterator[Detail]:
    """Every entry is shortened alike before any is left out."""
    for width in (900, 500, 300, 200):
        yield Detail(width, entries, descriptions=True)
    yield Detail(120, entries, descriptions=False)
    # No entry takes fewer than 20 bytes.
    entries = min(entries, MOST_BYTES // 20)
    while entries:
        yield Detail(80, entries, descriptions=False)
        entries = entries * 3 // 4
