"""Telling a progress bar how far a long job has come."""

from collections.abc import Callable

OnProgress = Callable[[int, int], None]

_STEP = 500


class Tally:
    """Reports (done, total) every few hundred files, and at the last."""

    def __init__(self, total: int, report: OnProgress | None) -> None:
        self._total = total
        self._report = report
        self._done = 0
        self._reported = 0

    def add(self, files: int = 1) -> None:
        self._done += files
        if self._report and self._done >= min(self._reported + _STEP, self._total) > self._reported:
            self._reported = self._done
            self._report(self._done, self._total)
