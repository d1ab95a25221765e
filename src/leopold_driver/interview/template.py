"""A brief to fill in by hand. Every example is in a comment, so the driver refuses it until it has items."""

import os
from pathlib import Path

from leopold_driver.brief import KEYS, Guardrails
from leopold_driver.brief.keys import BY_NAME
from leopold_driver.files import naming
from leopold_driver.interview.papers import CHARTER, GUARDRAILS, MISSION, PLAN, Papers, paths_in
from leopold_driver.interview.starting import starting_branch
from leopold_driver.text import duration

_MISSION = """\
# Mission

<!-- What is being built, for whom, and what gets in their way today. Every worker reads this first. -->

## Done means

<!-- Something that you could watch happen: "I run `report --json`, and another program reads it." -->

## Not in this run

<!-- What an eager colleague might add, and you do not want. -->
"""
_CHARTER = """\
# Charter

<!-- How you decide. While you are away, a judge settles each fork by quoting a clause from this file.
Write one rule to a bullet, each a whole sentence that says which side wins. -->

## What matters, in order

<!-- - A wrong total is worse than no total: when input is doubtful, stop and say why. -->

## Choices I have already made

<!-- - Use the standard library, even where a package would be shorter. -->

## Ask me first

<!-- - Ask me before renaming or removing a flag. -->
"""
_GUARDRAILS = """\
# Guardrails

{starting}

<!-- These are the defaults. To change one, move its line below this comment. Start with budget_usd.

{settings}
-->

## Verification commands

<!-- They must pass before any item is ticked. One to a bullet, each run in a shell of its own:

- `make test`

With none listed, the project's own test command is used. To have none at all, write `- none`.
Commands under a heading "Final checks", for suites too slow to run each time, run once after the last item.
Commands under a heading "Setup commands", such as `npm ci`, run once in each new copy of the project.
-->

## For the agent

<!-- Rules in prose, such as: The program has to run on Python 3.9. -->
"""
_PLAN = """\
# Plan

<!-- Write your items below this comment, in order. Each gets a fresh worker, so make it small and whole.
A good check fails now and passes once the item is done. `after` counts boxes from 1.

- [ ] Add `--json` to the report
      @check pytest tests/test_json.py
      @scenario given no rows, it prints []
- [ ] (after: 1) Document the flag
- [ ] (after: 2) @tool `make docs`
- [ ] @human Announce the release

`leopold drive --dry-run` shows how the brief is read. -->
"""


def write_template(folder: Path) -> dict[Path, bool]:
    """Make the files that are missing. Says of each of the four whether it was made."""
    paths = paths_in(folder)
    # Only which files exist matters, and one that cannot be read must not stop the rest from being made.
    papers = Papers(folder, paths, {name: "" for name, path in paths.items() if os.path.lexists(path)})
    values = dict(DEFAULTS) | {BY_NAME["branch"]: starting_branch(papers) or "off"}
    values[BY_NAME["final_review"]] = "on" if papers.is_new else "off"
    lines = {key.name: f"{f'- {key.name}: {value}':<26}# {key.help}" for key, value in values.items()}
    starting = "\n".join([lines.pop("branch"), lines.pop("final_review")])
    guardrails = _GUARDRAILS.format(starting=starting, settings="\n".join(lines.values()))
    texts = {MISSION: _MISSION, CHARTER: _CHARTER, GUARDRAILS: guardrails, PLAN: _PLAN}
    folder.mkdir(parents=True, exist_ok=True)
    made = {}
    for name, path in paths.items():
        made[path] = not os.path.lexists(path)
        if made[path]:
            with naming(path), path.open("x", encoding="utf-8") as file:
                file.write(texts[name])
    return made


def setting(guardrails: Guardrails, name: str) -> str:
    """A key's value, as it would be written in the file."""
    value = getattr(guardrails, name)
    if name == "branch":
        return guardrails.branch or "off"
    if name == "budget_usd":
        value = guardrails.budget(is_billed=True)
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:g}" if name == "budget_usd" else duration(value)
    return (", ".join(value) if isinstance(value, tuple) else str(value or "")) or "none"


DEFAULTS = tuple((key, setting(Guardrails(), key.name)) for key in KEYS)
