"""Edits to leo.yaml. Each is locked, checked before it is written, and written whole or not at all."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from leopold_driver.files import encoding_of, replace_file
from leopold_driver.leo.config import keys, splice
from leopold_driver.leo.config.document import Node, check_size, parse, read_source
from leopold_driver.leo.config.errors import ConfigError, quoted, suggestion
from leopold_driver.leo.config.load import absolute, holds_token, interpret
from leopold_driver.leo.config.values import Config
from leopold_driver.locks import lock_folder_of


def add_task(path: str | Path, name: str, fields: Mapping[str, Any]) -> None:
    """`fields` are the task's keys as leo.yaml has them. One that is None is left out."""
    with _editing(path) as draft:
        if keys.task_name(name) in draft.routes():
            raise ConfigError(f"there is already a task {quoted(name)}; choose another name", draft.path)
        draft.set(("tasks", name), {key: value for key, value in fields.items() if value is not None})


def remove_task(path: str | Path, name: str) -> None:
    with _editing(path) as draft:
        draft.set(draft.route(name), None)


def set_enabled(path: str | Path, name: str, on: bool) -> None:
    """A broken task can be disabled, but not enabled."""
    with _editing(path) as draft:
        draft.set((*draft.route(name), "enabled"), on)
        if on:
            interpret(draft.root, draft.path).task(name)


def set_values(path: str | Path, values: Mapping[str, Any]) -> None:
    """Keys are dotted, as in `telegram.chat_id`, and None removes one. A missing file is made."""
    with _editing(path, create=True) as draft:
        for dotted, value in values.items():
            draft.set(dotted.split("."), value)


def with_task_changed(source: str, path: Path, name: str, fields: Mapping[str, Any] | None) -> str:
    """The text with these keys of a task set, or removed where None. With no `fields`, the task goes."""
    draft = _Draft(source, path)
    before, route = draft.root, draft.route(name)
    if fields is None:
        draft.set(route, None)
    # Keys are removed last, so that the task is never left empty.
    for key, value in sorted((fields or {}).items(), key=lambda field: field[1] is None):
        draft.set((*route, key), value)
    _check(before, draft.root, path)
    return draft.source


def save(path: Path, source: str) -> None:
    """The caller has held `lock_folder_of(path)` since it read the text that this was made from."""
    private = not path.exists() or holds_token(parse(source, path))
    replace_file(path, source.encode(encoding_of(path)), mode=0o600 if private else None)


class _Draft:
    def __init__(self, source: str, path: Path) -> None:
        self.path = path
        self.source = source
        self.root = parse(source, path)

    def routes(self) -> dict[str, tuple[str, ...]]:
        """The keys that lead to each task."""
        names = [key.text or "" for key, _ in keys.pairs(self.root.get("tasks"), "tasks", self.path)]
        block = {} if self.root.get("heartbeat").empty else {"heartbeat": ("heartbeat",)}
        return {**block, **{name: ("tasks", name) for name in names}}

    def route(self, name: str) -> tuple[str, ...]:
        routes = self.routes()
        if name not in routes:
            hint = suggestion(name, routes) or "; `leo task list` shows the tasks"
            raise ConfigError(f"there is no task {quoted(name)}{hint}", self.path)
        return routes[name]

    def set(self, route: Sequence[str], value: Any) -> None:
        self._check_route(route)
        meant = _meaning_of(value)
        try:
            json.dumps(meant, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise ConfigError("this text is not UTF-8, so it cannot be saved", self.path) from None
        source = self._spliced(route, value)
        check_size(source.encode(), self.path)
        with suppress(ConfigError):
            root = parse(source, self.path)
            if _meaning(root) == _changed(_meaning(self.root), route, meant):
                self.source, self.root = source, root
                return
        if "\n" in self.source and (stray := re.search("\r(?!\n)", self.source)):
            cause = "a carriage return ends a line here, unlike the others; save the file with LF line ends"
            raise ConfigError(cause, self.path, self.source.count("\n", 0, stray.start()) + 1)
        raise ConfigError(
            f"{quoted('.'.join(route))} cannot be changed without changing something else, as when an "
            "anchor (&) shares it; edit the file by hand",
            self.path,
        )

    def _spliced(self, route: Sequence[str], value: Any) -> str:
        """Lines that all end in a bare CR are spliced as if in LF, which moves no offset."""
        line_end = "\r" if "\r" in self.source and "\n" not in self.source else "\n"
        source = self.source.replace(line_end, "\n")
        if value is None:
            return splice.drop(source, self.root, route).replace("\n", line_end)
        return splice.put(source, self.root, route, value).replace("\n", line_end)

    def _check_route(self, route: Sequence[str]) -> None:
        node, what = self.root, "the file"
        for name in route:
            same = [key for key, _ in keys.pairs(node, what, self.path) if key.text == name]
            if len(same) > 1:
                cause = f"{quoted(name)} is already given on line {same[0].line}; keep one of the two"
                raise ConfigError(cause, self.path, same[1].line)
            node, what = node.get(name), quoted(name)


@contextmanager
def _editing(given: str | Path, *, create: bool = False) -> Iterator[_Draft]:
    path = absolute(given)
    if not create and not path.exists():
        raise ConfigError("no such file; run `leo setup` to make one", path)
    with lock_folder_of(path):
        original = read_source(path) if path.exists() else ""
        draft = _Draft(original, path)
        before = draft.root
        yield draft
        _check(before, draft.root, path)
        save(path, draft.source)


def _check(before: Node, after: Node, path: Path) -> None:
    """The result must load, and may have no broken task but those that were broken already."""
    config = interpret(after, path)
    excused = set()
    with suppress(ConfigError):
        excused = set(interpret(before, path).broken)
    if spoiled := [name for name in config.broken if name not in excused]:
        raise ConfigError(f"{_unplaced(config, spoiled[0])}\n{path} was not changed.")


def _unplaced(config: Config, name: str) -> str:
    """The line would be one of a file that was never written."""
    return config.broken[name].removeprefix(f"{config.path}:").partition(": ")[2]


def _meaning(node: Node) -> Any:
    if node.pairs:
        return _filled({key.text: _meaning(value) for key, value in node.entries()})
    return [_meaning(item) for item in node.items] if node.items else node.text


def _meaning_of(value: Any) -> Any:
    if isinstance(value, Mapping):
        return _filled({splice.spelled(name): _meaning_of(inner) for name, inner in value.items()})
    if isinstance(value, list | tuple):
        return [_meaning_of(item) for item in value] or None
    return None if value is None else splice.spelled(value)


def _changed(meaning: Any, route: Sequence[str], value: Any) -> Any:
    if not route:
        return value
    mapping = meaning or {}
    return _filled({**mapping, route[0]: _changed(mapping.get(route[0]), route[1:], value)})


def _filled(mapping: Mapping[Any, Any]) -> Any:
    """An empty value means the same as none."""
    return {name: value for name, value in mapping.items() if value is not None} or None
