"""`leo ask` and `leo talk`."""

from typing import Annotated

import typer

from leopold_driver.cli.leo.options import Where, located

NewFlag = Annotated[bool, typer.Option("--new", help="Start a new conversation.")]


def register(app: typer.Typer) -> None:
    app.command()(ask)
    app.command()(talk)


@located
def ask(
    where: Where,
    words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", show_default=False)] = None,
    new: NewFlag = False,
) -> None:
    """Ask the assistant one thing, and print its answer. It follows on from the last.

    What is piped in, up to 200 kB, is material for TEXT. With no TEXT, it is the question."""
    from leopold_driver.cli.leo.talking import asking, start

    start.run(where, lambda load: asking.ask(load, " ".join(words or ()), is_new=new))


@located
def talk(where: Where, new: NewFlag = False) -> None:
    """Talk with the assistant in this terminal. From a pipe, each line is a message."""
    from leopold_driver.cli.leo.talking import dialogue, start

    start.run(where, lambda load: dialogue.talk(load, is_new=new))
