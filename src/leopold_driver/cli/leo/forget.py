"""`leo memory forget`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from leopold_driver.cli.leo.options import Where, located
from leopold_driver.cli.terminal import agrees, say
from leopold_driver.errors import UsageError
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.text import at_most, counted, listed, one_line

if TYPE_CHECKING:
    from leopold_driver.leo.memory.forgetting.removal import Plan

_SHOWN_MESSAGES = 30
_NEVER_REACHED = (
    "Leo cannot reach or look in: Telegram's own copy of the chat, "
    "your backups, and what is inside pictures, recordings and packed files such as PDF or Word."
)


@located
def forget(
    where: Where,
    words: Annotated[list[str], Argument(metavar="TEXT", help="Whole words. Case and accents are ignored.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask, unless a great deal would go.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would go.")] = False,
) -> None:
    """Remove each line that holds TEXT from the memory, its history and the search index, for good."""
    from leopold_driver.leo.memory.forgetting import remains, removal
    from leopold_driver.leo.memory.forgetting.phrase import Phrase

    config = where.load_to_change()
    phrase = Phrase(" ".join(words))
    plan = removal.plan_for(config, phrase)
    _show_plan(config, plan)
    if dry_run:
        _show_left("It would be left in:", remains.beyond_reach(config, phrase))
        say("This was a dry run: nothing was removed.")
        return
    if yes and plan.is_sweeping:
        raise UsageError(
            "Nothing was removed, since that is too much to go unseen. "
            "Give more exact words, or leave out --yes and read the list."
        )
    if not (yes or plan.is_empty or agrees("Remove all this? It cannot be undone.")):
        say("Nothing was removed.")
        raise typer.Exit(1)
    was_busy = removal.is_busy(config)
    removal.forget(config, phrase, plan)
    if not plan.is_empty:
        say("Forgotten. Each chat goes on in a new conversation, from its last messages.", "green")
    _show_left("It is still in:", remains.beyond_reach(config, phrase) | remains.missed(config, phrase))
    if was_busy or removal.is_busy(config):
        say("A run or a chat turn was under way, and may write it again. Repeat this afterwards.", "yellow")


def _show_plan(config: Config, plan: "Plan") -> None:
    if plan.is_empty:
        say("Nothing in the memory, its history or the search index holds that.")
    for path, lines in plan.lines.items():
        _show_going(config, str(path), lines)
    if plan.changes:
        _show_going(config, f"The memory's history: {counted(plan.changes, 'change')}", plan.old_lines)
    if plan.archived:
        openings = [one_line(redact(config, said.text), 160) for said in plan.archived.values()]
        heading = f"The search index: {counted(len(openings), 'whole message')}"
        _show_going(config, heading, at_most(openings, _SHOWN_MESSAGES))
    copies = {
        "sent message": len(plan.sent) + plan.unarchived_answers,
        "run record": plan.run_notes,
        "task log line": plan.log_lines,
        "saved prompt": plan.saved_prompts,
    }
    if any(copies.values()):
        counts = [counted(count, noun) for noun, count in copies.items() if count]
        say(f"Copies in {config.state}: {listed(counts)}", "bold")
    if plan.longer_forms:
        say(redact(config, f"Longer words do not count, and stay: {listed(plan.longer_forms)}."), "yellow")


def _show_going(config: Config, heading: str, lines: list[str]) -> None:
    say(heading, "bold")
    for line in lines:
        say(f"  {redact(config, line)}", "red")


def _show_left(heading: str, left: dict[Path, str]) -> None:
    if left:
        say(heading, "yellow")
    for path, why in left.items():
        say(f"  {path} ({why})")
    say(_NEVER_REACHED)
