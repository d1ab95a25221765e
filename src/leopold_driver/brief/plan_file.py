"""The plan's file for a long run, parsed again only when someone else has changed it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import BriefError
from .boxes import with_state
from .foreign_plan import with_marks
from .markdown import read_text, split_lines, write_text
from .plan import CHECKLIST, Plan, set_boxes
from .plan_formats import FORMATS, parse_as, plan_text


class PlanFile:
    def __init__(self, path: Path, plan_format: str = CHECKLIST) -> None:
        self._path = path
        self._format = plan_format
        self._text = ""
        self._plan: Plan | None = None
        # Boxes that were open at the last read, and that only `tick` may tick.
        self._awaited: set[str] = set()

    def read(self) -> Plan:
        """The plan as it is now. The owner's insertions shift numbers, so a dangling `after` is let pass.

        A line that may hide work is refused only once nothing else is left to do, so that it neither costs
        the night nor lets the run finish.
        """
        text = plan_text(self._path)
        if self._plan is None or text != self._text:
            self._plan, self._text = parse_as(text, self._path, self._format, strict=False), text
        plan = self._plan
        # A tick that someone else made is work left to do: the caller must see it, to reopen it.
        if plan.unread and all(box.ticked and box.key not in self._awaited for box in plan.boxes):
            raise BriefError(plan.unread[0].cause, self._path, plan.unread[0].line)
        self._awaited = {box.key for box in plan.boxes if not box.ticked and not box.human}
        return plan

    def tick(self, keys: Sequence[str]) -> None:
        if self._format == CHECKLIST:
            self._tick_boxes(keys)
        else:
            self._mark(keys, done=True)

    def reopen(self, keys: Sequence[str]) -> None:
        if self._format == CHECKLIST:
            set_boxes(self._path, keys, ticked=False)
        else:
            self._mark(keys, done=False)

    def _mark(self, keys: Sequence[str], *, done: bool) -> None:
        text = plan_text(self._path)
        marked = with_marks(text, self._path, FORMATS[self._format], keys, done=done)
        if marked != text:
            write_text(self._path, marked)

    def _tick_boxes(self, keys: Sequence[str]) -> None:
        self._awaited.difference_update(keys)
        plan = self._plan
        box = plan.find(keys[0]) if plan and read_text(self._path) == self._text else None
        # Ticking a box that holds others, or lies in one, changes what those are.
        if plan is None or box is None or box.inner or box.nested or len(keys) > 1:
            set_boxes(self._path, keys, ticked=True)
        elif not box.ticked:
            lines = split_lines(self._text)
            lines[box.line - 1] = with_state(lines[box.line - 1], True)
            write_text(self._path, "".join(lines))
            inside = any(box.key in other.inner for other in plan.boxes)
            ticked = replace(box, ticked=True, inside=inside, body=box.body.replace("[ ]", "[x]", 1))
            self._text = "".join(lines)
            self._plan = replace(plan, boxes=tuple(ticked if other is box else other for other in plan.boxes))
