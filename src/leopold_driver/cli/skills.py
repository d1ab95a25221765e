"""`leopold skills`."""

import typer

from leopold_driver.cli.detach import leopold_program
from leopold_driver.cli.terminal import new_app, say
from leopold_driver.skills import installation
from leopold_driver.skills.installation import NAMES, Found, file_of

skills = new_app("Add /leopold-brief and /leopold-run to Claude Code, or take them out.")

_WHY_KEPT = {Found.EDITED: "you have edited it", Found.FOREIGN: "Leopold did not put it there"}


@skills.command()
def install() -> None:
    """Add the two skills, or bring them up to date."""
    is_complete = True
    for name in NAMES:
        found = installation.install(name, leopold_program())
        if found in _WHY_KEPT:
            advice = "To have Leopold's, move it away and install again."
            say(f"Kept {file_of(name)}, since {_WHY_KEPT[found]}. {advice}", "yellow", stderr=True)
            is_complete = False
        else:
            say(f"{'Updated' if found is Found.OURS else 'Installed'} /{name} in {file_of(name).parent}")
    if not is_complete:
        raise typer.Exit(1)
    say("\nIn a new Claude Code session, talk the work through, then type /leopold-brief.")


@skills.command()
def remove() -> None:
    """Take out the two skills, unless you have edited them."""
    for name in NAMES:
        found = installation.remove(name)
        if found in _WHY_KEPT:
            say(f"Kept {file_of(name)}, since {_WHY_KEPT[found]}.", "yellow")
        elif found is Found.OURS:
            say(f"Removed /{name}")
        else:
            say(f"/{name} is not installed.", "dim")
