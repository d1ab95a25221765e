"""Finding OpenClaw's folder, and reading its config: includes, variables and secrets."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import json5

from leopold_driver.dotenv import assignments
from leopold_driver.errors import UsageError
from leopold_driver.leo.config.load import absolute
from leopold_driver.leo.migrate.loose import Json, at, section, word, words
from leopold_driver.leo.migrate.steps import Unfit

MAX_BYTES = 16 << 20
MAX_INCLUDE_DEPTH = 10
VARIABLE = re.compile(r"\$(\$?)\{([A-Z_][A-Z0-9_]*)\}")
_CONFIG_NAMES = ("openclaw.json", "clawdbot.json")


def locate(given: Path | None) -> tuple[Path, Path | None]:
    """The state folder, and the config if it has one."""
    home = absolute(os.environ.get("OPENCLAW_HOME") or Path.home())
    profile = os.environ.get("OPENCLAW_PROFILE", "default")
    if named := given or os.environ.get("OPENCLAW_STATE_DIR"):
        places = [absolute(named)]
    elif profile not in ("", "default"):
        places = [home / f".openclaw-{profile}"]
    else:
        places = [home / ".openclaw", home / ".clawdbot"]
    if places[0].is_file():
        return places[0].parent, places[0]
    state = next((place for place in places if place.is_dir()), None)
    if not given and (config := os.environ.get("OPENCLAW_CONFIG_PATH")):
        return state or absolute(config).parent, absolute(config)
    if state is None:
        raise UsageError(f"There is no {' or '.join(map(str, places))}. Name OpenClaw's folder with --from.")
    return state, next((state / name for name in _CONFIG_NAMES if (state / name).exists()), None)


def path_from(text: str, folder: Path) -> Path:
    home = os.environ.get("OPENCLAW_HOME") or "~"
    return absolute(folder / os.path.expanduser(re.sub("^~(?=/|$)", lambda _: home, text)))


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise Unfit("it is not a plain file" if path.exists() else "it is missing")
        if path.stat().st_size > MAX_BYTES:
            raise Unfit(f"it is over the limit of {MAX_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise Unfit(f"it cannot be read ({error.strerror})") from None


def decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise Unfit("it is not UTF-8 text") from None


def read_json(path: Path) -> Any:
    text = decoded(read_bytes(path))
    try:
        # Most of these files are plain JSON, which is read hundreds of times faster.
        with suppress(ValueError):
            return json.loads(text)
        return json5.loads(text)
    except ValueError as error:
        # The library's own message quotes the text, which may be a secret.
        line = re.match(r"<string>:(\d+)", str(error))
        raise Unfit("it is not valid JSON5" + (f" at line {line[1]}" if line else "")) from None
    except RecursionError:
        raise Unfit("it is nested too deeply") from None


def read_settings(state: Path, path: Path | None) -> tuple[Json, dict[str, str]]:
    """The config with its variables filled in, and the variables. One that is not set stays as written."""
    raw = _included(path, path.parent, 0) if path else {}
    if not isinstance(raw, dict):
        raise UsageError(f"{path}: it should hold one object, in {{ }}.")
    if isinstance(raw.get("jobs"), list):
        raise UsageError(
            f"{path} holds jobs, and is not OpenClaw's config. Give --from a folder that has it as"
            " cron/jobs.json, such as ~/.openclaw."
        )
    own = {**section(raw, "env"), **section(raw, "env", "vars")}
    layers = ({name: word(value) for name, value in own.items()}, _dotenv(state), _dotenv(Path()), os.environ)
    variables = {name: text for layer in layers for name, text in layer.items() if text}
    return _filled(raw, variables), variables


def secret(value: Any, settings: Json, variables: Mapping[str, str], state: Path) -> str:
    """A plain value, or what a `{source, provider, id}` reference points to."""
    if not isinstance(value, Mapping):
        return value if isinstance(value, str) else json.dumps(value)
    kind, name = word(value, "source"), word(value, "id")
    if kind == "env":
        return variables.get(name) or f"${{{name}}}"
    if kind != "file":
        raise Unfit("its secret comes from a command or OpenClaw's own store, which are left alone")
    provider = section(settings, "secrets", "providers", word(value, "provider") or "default")
    path = path_from(word(provider, "path"), state)
    try:
        if word(provider, "mode") == "singleValue":
            return decoded(read_bytes(path)).strip()
        route = (part.replace("~1", "/").replace("~0", "~") for part in name.lstrip("/").split("/"))
        if found := word(read_json(path), *route):
            return found
        raise Unfit("it does not hold that secret")
    except Unfit as why:
        raise Unfit(f"its secret should be in {path}, but {why}") from None


def _included(path: Path, root: Path, depth: int) -> Any:
    def expanded(value: Any) -> Any:
        if isinstance(value, list):
            return [expanded(item) for item in value]
        if not isinstance(value, dict):
            return value
        own = {key: expanded(inner) for key, inner in value.items() if key != "$include"}
        result: Any = {}
        for name in words(value, "$include"):
            target = path.parent / name
            if not Path(os.path.realpath(target)).is_relative_to(root.resolve()):
                raise Unfit(f"its $include of {name} leads out of {root}")
            if depth == MAX_INCLUDE_DEPTH:
                raise Unfit(f"$include goes in a circle, or more than {MAX_INCLUDE_DEPTH} levels deep")
            result = _merged(result, _included(target, root, depth + 1))
        return _merged(result, own) if own else result

    try:
        return expanded(read_json(path))
    except Unfit as why:
        raise UsageError(f"{path}: {why}. Nothing was imported.") from None


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(at(under, key), value) for key, value in over.items()}
    return over


def _dotenv(folder: Path) -> dict[str, str]:
    if not (path := folder / ".env").is_file():
        return {}
    text = path.read_text("utf-8-sig", "replace")
    return {found.name: found.plain_value for found in assignments(text)}


def _filled(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, variables) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if isinstance(value, str):
        return VARIABLE.sub(lambda use: use[0][1:] if use[1] else variables.get(use[2], use[0]), value)
    return value
