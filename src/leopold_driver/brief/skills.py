"""Which skill a worker is pointed to on which occasion, and the "Skills" section that changes it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import BriefError
from .markdown import Block, squeeze, strip_comments

STUCK = "when stuck"

# Each occasion, the words by which an owner may name it, and its skills in order of preference.
_OCCASIONS = {
    "before building": (r"spec|before (building|coding|starting)", ("spec",)),
    "after building": (r"review|after (building|coding)", ("review", "code-review")),
    "to confirm": (r"(to )?(verify|confirm)", ("verify", "run")),
    STUCK: (r"investigate|((when|if) )?stuck", ("investigate", "debug")),
}
_WRITE_GIT = frozenset({"ship", "qa", "land-and-deploy", "design-review", "commit", "commit-push-pr"})
_PREFIX = re.compile(r"^([\w.-]+:)?(gstack[-_])?")
_BULLET = re.compile(r"(?P<occasion>[^:]+):\s*(?P<slash>/)?(?P<skill>[\w.:-]*\w)\.?(\s+[#(].*)?")


@dataclass(frozen=True)
class Route:
    occasion: str
    # None turns the occasion off.
    skill: str | None
    lines: range


def read_routes(blocks: list[Block], path: Path) -> Iterator[Route]:
    rank = 0
    for block in blocks:
        text = squeeze(re.sub(r"[*`]", "", strip_comments(block.text)))
        if block.kind == "heading":
            rank = block.rank if text.lower().rstrip(":") == "skills" else rank * (block.rank > rank)
        elif rank and block.opens_bullet and (match := _BULLET.fullmatch(text)):
            written = match["occasion"].strip().lower()
            known = next(
                (name for name, (words, _) in _OCCASIONS.items() if re.fullmatch(words, written)), None
            )
            skill = None if match["skill"].lower() == "none" else match["skill"]
            # `review: off` and `max_turns: 50` are settings, under whichever heading they stand.
            if not (match["slash"] or (known and (skill is None or written != "review"))):
                continue
            if skill and _bare(skill) in _WRITE_GIT:
                cause = f"/{skill} commits or pushes, which a run never allows; name another skill, or none"
                raise BriefError(cause, path, block.line)
            yield Route(known or written, skill, range(block.line, block.end + 1))


def offered(routes: Sequence[Route], listed: Sequence[str]) -> dict[str, str]:
    """For each occasion, a skill that the session really has, under the name that it has there."""
    wanted: dict[str, tuple[str, ...]] = {occasion: skills for occasion, (_, skills) in _OCCASIONS.items()}
    wanted |= {route.occasion: (route.skill,) if route.skill else () for route in routes}
    found = {
        occasion: [name for skill in skills for name in sorted(listed, key=len) if _is(name, skill)]
        for occasion, skills in wanted.items()
    }
    return {occasion: names[0] for occasion, names in found.items() if names}


def _is(listed: str, wanted: str) -> bool:
    return wanted.lower() in (listed.lower(), _bare(listed))


def _bare(name: str) -> str:
    return _PREFIX.sub("", name.lower())
