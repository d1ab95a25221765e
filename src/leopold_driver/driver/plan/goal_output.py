"""Whether the output of a @repeat item's checks shows that a round helped. Pure.

Where the output cannot tell, the round gets the benefit of the doubt: the limit on rounds bounds the cost.
"""

import re
from collections import Counter
from collections.abc import Sequence

from leopold_driver.check_output import GAP, plain
from leopold_driver.driver.journal.values import Check, Goal

# What differs between two runs that found the same things.
_NOISE = re.compile(
    r"""
    (?:\bin|\btime:?|\bduration\w*:?|\() \s* \d[\d.hm ]* (?:ms|s|secs?|seconds)\b
    | (?::\d+)+ | \(\d+,\d+\) | \bline\ \d+ | ^\s*\d+(?=:)
    | \b0x[0-9a-f]+ | /tmp/\S+
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_PROBLEMS = re.compile(
    r"(?<![\w.:,-])(\d+) (?:previous |type |tests? )?"
    r"(?:errors?|warnings?|problems?|issues?|violations?|offenses?|diagnostics?|fail(?:ed|ing|ures?))\b",
    re.IGNORECASE,
)


def has_improved(after: Goal, earlier: Sequence[Goal]) -> bool:
    """`earlier` ends with where the round began. It is enough that one check is better."""
    for check in after.checks:
        past = [one for goal in earlier for one in goal.checks if one.command == check.command]
        if not past or _is_better(check, past):
            return True
    return False


def _is_better(after: Check, past: Sequence[Check]) -> bool:
    before = past[-1]
    if after.passed or before.passed:
        return not before.passed
    if after.timed_out or before.timed_out:
        return not after.timed_out
    lines = _lines(after)
    if not lines:
        return True
    now, then = _problems(after), _problems(before)
    if GAP in after.output and now is None:
        return True
    if any(lines == _lines(one) for one in past):
        return False
    # A command that stops at its first failure always counts one.
    if now is not None and then is not None and now != 1:
        return now < then
    return bool(_lines(before) - lines)


def _lines(check: Check) -> Counter[str]:
    lines = _NOISE.sub("", plain(check.output)).splitlines()
    # A runner pads its summary to the same width whatever the time in it.
    return Counter(filter(None, (" ".join(line.strip("= ").split()) for line in lines)))


def _problems(check: Check) -> int | None:
    """The sum of the counts that it prints, as in "Found 12 errors" or "3 failed"."""
    counts = _PROBLEMS.findall(plain(check.output))
    if not counts:
        return None
    return sum(map(int, counts))
