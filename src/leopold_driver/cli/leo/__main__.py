"""The entry point of `leo`. A plain `leo tick` comes each minute, and is spared loading typer and rich."""

import sys
from pathlib import Path

_TICK_OPTIONS = {
    "-c": "config",
    "--config": "config",
    "-w": "workspace",
    "--workspace": "workspace",
    "--log": "log",
}


def main() -> None:
    if (options := _plain_tick(sys.argv[1:])) is not None:
        sys.exit(run_tick(**options))

    from leopold_driver.cli.leo.app import app
    from leopold_driver.cli.terminal import run_app

    run_app(app, "leo")


def run_tick(config: Path | None = None, workspace: Path | None = None, log: Path | None = None) -> int:
    """`leo tick`, giving its exit code."""
    from leopold_driver.errors import LeopoldError, UsageError, explain
    from leopold_driver.leo.config import load_config
    from leopold_driver.leo.restriction import refuse_if_restricted
    from leopold_driver.leo.schedule.ticking import note_failed_tick, note_sound_tick, tick
    from leopold_driver.text import printable

    try:
        refuse_if_restricted()
    except UsageError as error:
        print(error, file=sys.stderr)
        return 2
    try:
        loaded = load_config(config, workspace)
        started = tick(loaded)
        note_sound_tick(loaded, log)
    except (LeopoldError, OSError) as error:
        note_failed_tick(config, workspace, log, explain(error))
        if not log:
            print(printable(explain(error)), file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    if started and not log:
        print(f"Started {', '.join(started)}.")
    return 0


def _plain_tick(arguments: list[str]) -> dict[str, Path] | None:
    """The options of a tick. None for anything else, or anything doubtful, which is left to typer."""
    options: dict[str, Path] = {}
    others = []
    words = iter(arguments)
    for word in words:
        if word in _TICK_OPTIONS and (value := next(words, None)):
            options[_TICK_OPTIONS[word]] = Path(value)
        else:
            others.append(word)
    return options if others == ["tick"] else None


if __name__ == "__main__":
    main()
