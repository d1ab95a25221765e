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
        from leopold_driver.cli.leo.tick import run_tick

        sys.exit(run_tick(**options))

    from leopold_driver.cli.leo.app import build_app
    from leopold_driver.cli.terminal import run_app

    run_app(build_app, "leo")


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
