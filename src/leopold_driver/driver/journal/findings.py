"""What the roles noticed and left alone, numbered for the owner."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from leopold_driver.text import one_line

_MOST_IN_A_REPLY = 10
_MOST_IN_A_RUN = 100
_LONGEST = 600


@dataclass
class Finding:
    number: int
    text: str
    # Who noticed it, in words.
    sources: list[str] = field(default_factory=list)
    # The key of the item that it became; empty until the owner accepts it.
    key: str = ""

    @property
    def name(self) -> str:
        return f"F{self.number}"


@dataclass
class Findings:
    """A number is for good: a later run goes on counting, and a repeat gets the number that it had."""

    by_wording: dict[str, Finding] = field(default_factory=dict)
    of_run: dict[int, Finding] = field(default_factory=dict)
    # The wordings that came when the run's list was full.
    left_out: set[str] = field(default_factory=set)

    def add(self, texts: Iterable[str], source: str, *, even_if_full: bool = False) -> None:
        for text in bounded(texts):
            wording = _wording(text)
            finding = self.by_wording.get(wording) or Finding(len(self.by_wording) + 1, text)
            if finding.number not in self.of_run:
                if len(self.of_run) >= _MOST_IN_A_RUN and not even_if_full:
                    self.left_out.add(wording)
                    continue
                finding.sources = []
            self.by_wording[wording] = finding
            self.of_run[finding.number] = finding
            if source not in finding.sources:
                finding.sources.append(source)

    def numbered(self, number: int) -> Finding | None:
        return next((finding for finding in self.by_wording.values() if finding.number == number), None)

    def listed(self) -> list[Finding]:
        return sorted(self.of_run.values(), key=lambda finding: finding.number)


def bounded(texts: Iterable[str]) -> tuple[str, ...]:
    """As much of one reply's list as is kept, each on one line."""
    distinct: dict[str, str] = {}
    for text in texts:
        line = one_line(text, _LONGEST)
        distinct.setdefault(_wording(line), line)
    distinct.pop("", None)
    return tuple(distinct.values())[:_MOST_IN_A_REPLY]


def _wording(text: str) -> str:
    return text.casefold().replace("`", "").rstrip(" .!")
