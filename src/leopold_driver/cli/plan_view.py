"""A run, drawn at rest: the terms that it starts on, its items, and its summary."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

from leopold_driver.brief import Brief
from leopold_driver.driver.caps import budget_in_words, end_of_night
from leopold_driver.driver.journal.folder import StateFolder
from leopold_driver.driver.report.ending import Ending, ending_of, outcome_line
from leopold_driver.driver.report.findings import ShownFinding, findings_of
from leopold_driver.driver.report.status import ItemStatus, Status, money, next_step, tally
from leopold_driver.driver.states import State, StopReason
from leopold_driver.session import find_login
from leopold_driver.text import at_most, counted, duration, listed, one_line, printable

LOOKS = {
    State.VERIFIED: ("✓", "green"),
    State.UNVERIFIED: ("✓", "yellow"),
    State.DONE: ("✓", "dim"),
    State.RUNNING: ("▶", "bold cyan"),
    State.OPEN: ("·", ""),
    State.WAITING: ("…", "dim"),
    State.PENDING: ("~", "yellow"),
    State.PARKED: ("?", "magenta"),
    State.FAILED: ("✗", "red"),
}


def terms(brief: Brief) -> Iterator[tuple[str, str]]:
    rules = brief.guardrails
    ends_at = end_of_night(rules, time.time())
    open_items = [item for item in brief.plan.items if not item.ticked]
    attempts = rules.max_iterations or rules.max_attempts * sum(item.repeat or 1 for item in open_items)
    ticked = sum(item.ticked and not item.inside for item in brief.plan.items)
    own_checks = sum(len(item.checks) for item in brief.plan.items)
    checks = list(rules.verification)
    if rules.verification_source:
        checks.insert(
            1, f'(from {rules.verification_source}; "- none" under "## Verification commands" turns it off)'
        )
    if own_checks:
        more = " more" if checks else ""
        checks.append(f"{own_checks}{more} on single items")
    login = find_login(rules.login, brief.workspace)
    budget = budget_in_words(rules, login)
    ends = "no time limit" if ends_at is None else f"until {datetime.fromtimestamp(ends_at):%a %H:%M}"
    yield "Plan", str(brief.plan_path)
    yield "Format", _format_terms(brief)
    yield "Workspace", str(brief.workspace)
    yield "Items", f"{len(open_items)} open, {ticked} ticked"
    if brief.only:
        yield "Only", ", ".join(str(item.number) for item in brief.plan.items if item.key in brief.only)
    yield "Checks", "\n".join(checks) or "none, so items are ticked as unverified"
    if rules.final_checks:
        yield "Final", "\n".join(rules.final_checks)
    if rules.setup and not rules.in_place:
        yield "Setup", "\n".join(rules.setup)
    yield "Paid by", login.words
    yield "Model", _model_terms(brief)
    if rules.effort:
        yield "Effort", rules.effort
    yield "Review", _review_terms(brief)
    if rules.final_review:
        yield "Mission", "a final review judges the whole change against it"
    yield (
        "Caps",
        (
            f"{budget}; {ends}; {counted(attempts, 'attempt')} in all;"
            f" {counted(rules.max_failures, 'failed item')} in a row"
        ),
    )
    yield (
        "An item",
        (
            f"{counted(rules.max_attempts, 'attempt')}, each of {counted(rules.max_turns, 'turn')}"
            f" and {duration(rules.item_timeout)}; {duration(rules.check_timeout)} a check"
        ),
    )
    yield "Proof", rules.proof
    yield "Rules", f"on_escalation: {rules.on_escalation}; overage: {rules.overage}; lock: {rules.lock}"
    if rules.jobs > 1:
        yield "Jobs", f"up to {rules.jobs} items at once"
    yield "Git", _git_terms(brief)
    if rules.in_place:
        yield "Edits", "in place: what you change in the workspace while an item runs counts as its work"
    elif brief.branch_name:
        yield "Edits", "items work in a private copy, and your checkout stays as it is"
    else:
        yield "Edits", "items work in a private copy, and finished work is merged into the workspace"
    if brief.stop_path.exists():
        yield "Stopped", f"nothing runs until you remove {brief.stop_path}"
    if rules.connectors:
        yield "Connected", "the worker can use the connectors of your claude.ai account"
    kept = [name for name in rules.credentials if name != "hide"]
    if kept:
        yield "Exposed", "all your credentials" if "keep" in kept else ", ".join(kept)
    lists = {
        "Copy": rules.copy,
        "Writable": rules.writable,
        "Protect": rules.protect,
        "Allow": rules.allow,
        "Deny": rules.deny,
    }
    for name, patterns in lists.items():
        if patterns:
            yield name, ", ".join(patterns)


def _format_terms(brief: Brief) -> str:
    plan = brief.plan
    items = [item for item in plan.items if not item.inside]
    checks = len(brief.guardrails.verification) + sum(len(item.checks) for item in items)
    words = f"{plan.format}: {counted(len(items), 'item')}, {counted(checks, 'check')}"
    if not all(item.can_be_marked for item in items):
        return f"{words}; Leopold keeps the progress that the file has no mark for"
    return words


def _model_terms(brief: Brief) -> str:
    rules = brief.guardrails
    lines = [rules.model or "Claude Code's default"]
    numbers: dict[str, list[str]] = {}
    for item in brief.plan.items:
        if item.model and not item.ticked and (not brief.only or item.key in brief.only):
            numbers.setdefault(item.model, []).append(str(item.number))
    for model, own in numbers.items():
        lines.append(f"{model} for {counted(len(own), 'item')}: {listed(own)}")
    if rules.retry_model and rules.max_attempts > 1:
        lines.append(f"{rules.retry_model} for an item's last attempt")
    elif rules.retry_model:
        lines.append(f"retry_model {rules.retry_model} is not used, since max_attempts is 1")
    return "\n".join(lines)


def _review_terms(brief: Brief) -> str:
    rules = brief.guardrails
    if not rules.review:
        return "off"
    if rules.review_model:
        return f"on, by {rules.review_model}"
    if rules.retry_model or any(item.model for item in brief.plan.items):
        return "on, by " + (rules.model or "Claude Code's default")
    return "on, by the same model"


def _git_terms(brief: Brief) -> str:
    if brief.branch_name:
        return "each finished item becomes a commit on the run's own branch; nothing is pushed"
    if brief.commits_each_item:
        return "the driver commits each finished item, and never pushes"
    return "nothing is committed"


def show_terms(console: Console, brief: Brief) -> None:
    rows = [(Text(name, "bold"), Text(printable(value))) for name, value in terms(brief)]
    show_rows(console, rows, widths=(9,))
    console.print()


def show_rows(console: Console, rows: Iterable[tuple[Text, ...]], widths: tuple[int, ...]) -> None:
    """Columns that wrap on a terminal. In a pipe each row is one line, whole, for grep."""
    if not console.is_terminal:
        for *heads, rest in rows:
            head = "".join(f"{cell.plain:<{width}}  " for cell, width in zip(heads, widths, strict=True))
            console.print(head + rest.plain.replace("\n", "\n" + " " * len(head)))
        return
    table = Table.grid(padding=(0, 2))
    for width in widths:
        table.add_column(min_width=width, no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    console.print(table)


def item_row(item: ItemStatus, *notes: str) -> tuple[Text, Text, Text]:
    mark, style = LOOKS[item.state]
    text = Text(one_line(item.text, 200), "dim" if item.state is State.DONE else "")
    if item.commit:
        text.append(f"  {item.commit[:7]}", "dim")
    if item.proof:
        text.append(f"  {item.proof}", "dim")
    if item.flaky:
        text.append(f"  flaky: {one_line(listed(item.flaky), 200)}", "yellow")
    for note in filter(None, notes):
        text.append("\n" + one_line(note, 500), "dim")
    return Text(f"{item.number:>3}", "dim"), Text(f"{mark} {item.state}", style), text


def show_items(console: Console, rows: Iterable[tuple[Text, ...]]) -> None:
    show_rows(console, rows, widths=(3, 12))


def show_preview(console: Console, brief: Brief, status: Status) -> None:
    show_terms(console, brief)
    rows = []
    for state, item in zip(status.items, brief.plan.items, strict=True):
        marks = [f"@check {command}" for command in item.checks]
        marks += [f"@scenario {scenario}" for scenario in item.scenarios]
        if item.model:
            marks.append(f"@model {item.model}")
        if item.repeat:
            marks.append(f"@repeat {item.repeat}")
        if item.optional:
            marks.append("optional in the plan; it is worked on like any other")
        if brief.only and item.key not in brief.only:
            marks = ["left out by --only"]
        rows.append(item_row(state, *([] if item.ticked else [state.why, *marks])))
    show_items(console, rows)
    if status.cost_usd:
        console.print(f"\nThis resumes the last run, which has spent {money(status)}.")
    console.print("\nA dry run: no model was called, and nothing was changed.", style="dim")


def show_status(console: Console, brief: Brief, folder: StateFolder, status: Status) -> None:
    show_items(console, (item_row(item, item.doing or item.why) for item in status.items))
    show_summary(console, brief, folder, status)


def _show_ending(console: Console, ending: Ending) -> None:
    for criterion in ending.unmet:
        console.print(one_line(f"Not met: {criterion.criterion}", 500), style="red")
        console.print(f"  {one_line(criterion.evidence, 500)}", style="dim")
    for outcome in ending.failed:
        console.print(one_line(outcome_line(outcome)), style="red" if outcome.blocks else "yellow")
        console.print(f"  {one_line(outcome.why, 500)}", style="dim")


def _show_findings(console: Console, findings: Iterable[ShownFinding]) -> None:
    waiting = [finding for finding in findings if finding.is_open]
    if not waiting:
        return
    console.print("\nFound along the way", style="bold")
    for line in at_most([f"{one.name}  {one_line(one.text, 200)}" for one in waiting], 5):
        console.print(f"  {line}", soft_wrap=True)
    if waiting[0].command:
        console.print(printable(f"  To add one to the plan: {waiting[0].command}"), soft_wrap=True)


def show_summary(console: Console, brief: Brief, folder: StateFolder, status: Status) -> None:
    console.print()
    console.print(tally(status), style="bold")
    if status.stop_reason is None:
        console.print("The run is under way." if status.running else "No run has started.")
        return
    style = {StopReason.FINISHED: "green", StopReason.ERROR: "red", StopReason.BREACH: "red"}
    console.print(printable(status.detail), style=style.get(status.stop_reason, "yellow"), soft_wrap=True)
    history = folder.history()
    _show_ending(console, ending_of(history))
    if stuck := [(item, step) for item in status.items if (step := next_step(brief, item))]:
        console.print("\nNeeds you", style="bold")
        show_items(console, (item_row(item, item.why, step) for item, step in stuck))
    _show_findings(console, findings_of(brief, brief.plan, history))
    from leopold_driver.driver.report.file import current_report, is_ours
    from leopold_driver.driver.report.next_steps import next_steps

    steps = next_steps(brief, history)
    if steps:
        console.print(f"\nThe work is on {status.branch}" if status.branch else "\nNext", style="bold")
    for next_one in steps:
        console.print(printable(f"  {next_one.purpose}: {next_one.command}"), soft_wrap=True)
    written = current_report(brief, folder)
    console.print(printable(f"\nThe report: {written or brief.command('report')}"), soft_wrap=True)
    if (
        written not in (None, brief.report_path)
        and brief.report_path.exists()
        and not is_ours(brief.report_path)
    ):
        console.print(printable(f"It is there because {brief.report_path} is yours."), soft_wrap=True)
