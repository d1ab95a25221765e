"""The hooks that are defined in git's config, which git has from 2.54."""

from pathlib import Path

from leopold_driver.git import git, has_config_hooks, split_paths

_FALSE = ("false", "no", "off", "0", "")


class HookConfig:
    def __init__(self, root: Path) -> None:
        self._commands: dict[str, str] = {}
        # Pairs of a hook's name and an event, in the order in which git runs them.
        self._events: list[tuple[str, str]] = []
        self._enabled: dict[str, bool] = {}
        settings = split_paths(git("config", "-z", "--get-regexp", r"^hook\..*\.", cwd=root, ok=(0, 1)))
        if settings and has_config_hooks():
            for setting in settings:
                self._read(setting)

    def is_enabled(self, name: str) -> bool:
        """It takes a hook's name, or an event's."""
        return self._enabled.get(name, True)

    def commands(self, event: str) -> dict[str, str]:
        names = [name for name, its_event in self._events if its_event == event and self.is_enabled(name)]
        return {name: self._commands[name] for name in names if name in self._commands}

    def _read(self, setting: str) -> None:
        key, has_value, value = setting.partition("\n")
        name, _, field = key.removeprefix("hook.").rpartition(".")
        if field == "command":
            self._commands[name] = value
        elif field == "enabled":
            self._enabled[name] = not has_value or value.lower() not in _FALSE
        elif field == "event" and value:
            self._events = [pair for pair in self._events if pair != (name, value)]
            self._events.append((name, value))
        elif field == "event":
            self._events = [pair for pair in self._events if pair[0] != name]
