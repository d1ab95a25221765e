"""The report as one page that needs no script and no network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from leopold_driver.driver.journal.trail import Span
from leopold_driver.driver.journal.values import Work
from leopold_driver.driver.report import wording
from leopold_driver.driver.report.ending import outcome_line
from leopold_driver.driver.report.values import Receipt, Report
from leopold_driver.driver.workspace.secrets import secrets_of
from leopold_driver.driver.workspace.snapshots import Snapshots
from leopold_driver.driver.workspace.sources import checkout_root
from leopold_driver.text import duration, printable

_DIFF_BYTES, _ALL_DIFF_BYTES = 100_000, 2_000_000
_TICK_SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_MOST_TICKS = 5
_LINE_KINDS = {"+": "add", "-": "del", "@": "hunk", "[": "hunk"}


@dataclass(frozen=True)
class Chart:
    """One drive. Each has a chart of its own, or the day between two would leave no room for either."""

    drive: Span
    lanes: list[tuple[Receipt, list[Span]]]

    def percent(self, moment: float) -> float:
        return round(100 * (moment - self.drive.start) / max(self.drive.end - self.drive.start, 1e-3), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        start, end = self.drive.start, self.drive.end
        step = next((step for step in _TICK_SECONDS if (end - start) / step <= _MOST_TICKS), 86_400)
        offset = datetime.fromtimestamp(start).astimezone().utcoffset()
        shift = int(offset.total_seconds()) if offset else 0
        first = math.ceil((start + shift) / step) * step - shift
        form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 43_200 else "%a %H:%M"
        return [(self.percent(at), _clock(at, form)) for at in range(first, math.ceil(end), step)]


def as_html(report: Report, snapshots: Snapshots) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(runs=wording.runs, diffstat=wording.diffstat, lost=wording.lost)
    environment.filters.update(excerpt=wording.excerpt, failing=wording.failing, outcome_line=outcome_line)
    environment.filters.update(clock=_clock, duration=duration)
    page = environment.get_template("page.html.j2").render(
        report=report,
        charts=[chart for drive in report.drives if (chart := _chart(report, drive)).lanes],
        diffs=_diffs(report, snapshots),
        most=wording.MOST_LISTED,
    )
    return printable(page)


def _clock(moment: float, form: str = "%H:%M") -> str:
    return datetime.fromtimestamp(moment).strftime(form)


def _chart(report: Report, drive: Span) -> Chart:
    lanes = [
        (receipt, spans)
        for receipt in report.receipts
        if (spans := [span for span in receipt.spans if drive.start <= span.start <= drive.end])
    ]
    return Chart(drive, sorted(lanes, key=lambda lane: lane[1][0].start))


def _diffs(report: Report, snapshots: Snapshots) -> dict[Work, list[tuple[str, str]]]:
    works = {change.work for receipt in report.receipts for change in receipt.changes if change.files}
    limit = min(_DIFF_BYTES, _ALL_DIFF_BYTES // max(len(works), 1))
    # Work that was set aside may hold the very secret that it was sent back for.
    secrets = secrets_of(checkout_root(snapshots.folder), snapshots.folder)
    patches = {work: snapshots.diff(work.base, work.tree, limit=limit) for work in works}
    return {work: list(_lines(secrets.redact(patch))) for work, patch in patches.items()}


def _lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind. A file's header shrinks to its name and whatever else is news."""
    in_header = False
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith("diff --git "):
            in_header, names = True, line.removeprefix("diff --git ")
            # Renames are off, so the line gives the one name twice.
            yield "file", names[: len(names) // 2].strip('"').removeprefix("a/")
        elif in_header and not line.startswith("@@"):
            if not line.startswith(("index ", "--- ", "+++ ")):
                yield "hunk", line
        else:
            in_header = False
            yield _LINE_KINDS.get(line[:1], ""), line.removesuffix("\r")


def is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return b'<meta name="generator" content="Leopold">' in file.read(200)
