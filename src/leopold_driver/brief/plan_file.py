"""PLAN.md for a long run, parsed again only when someone else has changed it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .boxes import with_state
from .markdown import read_text, split_lines, write_bytes
from .plan import Plan, parse_plan, set_boxes


class PlanFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = ""
        self._plan: Plan | None = None

    def read(self) -> Plan:
        """The plan as it is now. The owner's insertions shift numbers, so a dangling `after` is let pass."""
        text = read_text(self._path)
        if self._plan is None or text != self._text:
            self._plan, self._text = parse_plan(text, self._path, strict=False), text
        return self._plan

    def tick(self, keys: Sequence[str]) -> None:
        plan = self._plan
        box = plan.find(keys[0]) if plan and read_text(self._path) == self._text else None
        # Ticking a box that holds others, or lies in one, changes what those are.
        if plan is None or box is None or box.inner or box.nested or len(keys) > 1:
            set_boxes(self._path, keys, ticked=True)
        elif not box.ticked:
            lines = split_lines(self._text)
            lines[box.line - 1] = with_state(lines[box.line - 1], True)
            write_bytes(self._path, "".join(lines).encode())
            inside = any(box.key in other.inner for other in plan.boxes)
            ticked = replace(box, ticked=True, inside=inside, body=box.body.replace("[ ]", "[x]", 1))
            self._text = "".join(lines)
            self._plan = Plan(tuple(ticked if other is box else other for other in plan.boxes), plan.notices)
