"""Print docs/cli.md from the commands themselves. A test fails when the page is out of date."""

from typer.main import get_command

from leopold_driver.cli.leo.app import build_app as leo
from leopold_driver.cli.leopold import build_app as leopold

OPENING = """\
# Command reference

This page is made from the commands by `python scripts/cli_reference.py > docs/cli.md`. Every command takes
`--help`, and every `leo` command takes `-c/--config` and `-w/--workspace`, before or after its name.
`leopold --install-completion` and `leo --install-completion` set up the shell's completion. `NO_COLOR` turns
colour off.

The guardrails are in [Write a brief](brief.md), and the keys of leo.yaml in [Leo's config](leo-config.md).
"""
EVERYWHERE = {"--help", "--install-completion", "--show-completion", "--config"}


def sections(command, name):
    subcommands = getattr(command, "commands", {})
    if not subcommands or command.invoke_without_command:
        yield section(command, name)
    for word, subcommand in subcommands.items():
        if not subcommand.hidden:
            yield from sections(subcommand, f"{name} {word}")


def section(command, name):
    context = command.make_context(name, [], resilient_parsing=True)
    common = EVERYWHERE | ({"--workspace"} if name.startswith("leo ") else set())
    records = (param.get_help_record(context) for param in command.params if not common & set(param.opts))
    rows = [f"| `{cell(usage)}` | {cell(meaning)} |" for usage, meaning in filter(None, records)]
    table = ["", "| | |", "|---|---|", *rows] if rows else []
    return "\n".join([f"## `{name}`", "", " ".join(command.help.split()), *table, ""])


def cell(text):
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    pages = [*sections(get_command(leopold()), "leopold"), *sections(get_command(leo()), "leo")]
    print("\n".join([OPENING, *pages]), end="")
