"""The secrets that Leo knows of, and files without them."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from leopold_driver.errors import UsageError
from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.leo.backup import manifest, rewriting
from leopold_driver.leo.config import Config
from leopold_driver.leo.config.document import Node
from leopold_driver.leo.config.env import read_env
from leopold_driver.leo.config.errors import BOT_TOKEN
from leopold_driver.leo.config.load import holds_token
from leopold_driver.leo.config.login_variables import with_settings
from leopold_driver.leo.config.redaction import REDACTED, secret_of
from leopold_driver.leo.memory.persona import load_persona

TOKEN_VARIABLE = "TELEGRAM_BOT_TOKEN"
_SHORTEST = 8
_SERVER_FILES = ("mcp-servers.json", ".mcp.json")
_BLOCKS = ("env", "headers")
_DOTENV = re.compile(r"\.env(rc)?(\.(?!example|sample|template).+)?|.+\.env")
_LOGIN_FILES = (".netrc", ".git-credentials", ".credentials.json", ".npmrc", ".pypirc", ".pgpass")
_PRIVATE_KEY = re.compile(rb"PRIVATE KEY-----\s*(\\n)?[A-Za-z0-9+/]{32}")
# Not from the middle of base64, where any prefix turns up by chance.
_LONG_WORD = re.compile(r"(?<![\w+/:.-])[\w:.-]{20,}", re.ASCII)
_REFERENCE = re.compile(r"(Bearer |Basic )?\$\{\w+\}")


class Withheld(Exception):
    """Why a file cannot go into a backup that has no secrets."""


class Secrets:
    def __init__(self, config: Config, root: Node, files: Mapping[str, Path]) -> None:
        self._path = config.path
        self._token = ""
        if holds_token(root):
            self._token = (root.get("telegram").get("bot_token").text or "").strip()
        values = {value for value in _known(config, root, files) if len(value) >= _SHORTEST}
        longest_first = sorted(values, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_however_escaped, longest_first)) or "(?!)")

    def redact(self, text: str) -> str:
        text = self._pattern.sub(REDACTED, text)
        for token in _tokens_in(text):
            text = text.replace(token, REDACTED)
        return text

    def taken_out_of(self, member: str, content: bytes) -> bytes:
        name = member.rpartition("/")[2]
        if member == manifest.ENVIRONMENT or _DOTENV.fullmatch(name) or name in _LOGIN_FILES:
            raise Withheld("it is for secrets")
        if _PRIVATE_KEY.search(content):
            raise Withheld("it holds a private key")
        if member == manifest.CONFIG:
            source = rewriting.in_yaml(content.decode("utf-8-sig"), self._path, self._in_config)
            content = self._in_config(source).encode()
        elif name in _SERVER_FILES:
            content = _without_settings(content)
        redacted = rewriting.in_bytes(content, self.redact)
        if redacted != content and b"\0" in content:
            raise Withheld("it holds a secret, and is not text")
        return redacted

    def _in_config(self, text: str) -> str:
        """With a variable for its token, leo.yaml still loads, and says what it lacks."""
        if self._token:
            text = re.sub(rf"(?<![\w:-]){re.escape(self._token)}(?![\w-])", f"${{{TOKEN_VARIABLE}}}", text)
        return self.redact(text)


def _tokens_in(text: str) -> list[str]:
    """Those that their shape gives away, as one pasted into a chat. `key=value` could as well be code."""
    words = _LONG_WORD.findall(text.replace("\\n", " "))
    if not words:
        return []
    return sorted(_values({"": "\n".join(set(words))}), key=len, reverse=True)


def _however_escaped(value: str) -> str:
    """A pattern for it as it stands, and in JSON, Markdown, HTML or a URL."""
    pieces = []
    for character in value:
        if character.isascii() and character.isalnum():
            pieces.append(character)
            continue
        code = ord(character)
        forms = (re.escape(character), f"&#{code};", f"(?i:%{code:02x})", f"(?i:u{code:04x})")
        pieces.append(rf"\\{{0,4}}(?:{'|'.join(forms)})")
    return "".join(pieces)


def _known(config: Config, root: Node, files: Mapping[str, Path]) -> Iterator[str]:
    yield from (config.token, secret_of(config))
    for token in BOT_TOKEN.findall(config.path.read_text(encoding="utf-8-sig")):
        yield from (token, token.partition(":")[2])
    for node in rewriting.scalars(root):
        # By their shape alone. In a command, `TOKEN=$(...)` is only the way to one.
        yield from (value for value in _values({"": node.text or ""}) if not re.search("[$`]", value))
    saved = read_env(config)
    yield from _values(os.environ)
    yield from _values(with_settings(config.workspace, os.environ | saved))
    yield from _in_settings(saved)
    for name, _, value in (
        line.partition(":") for line in (os.environ | saved).get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
    ):
        yield from _values({name: value})
    with suppress(UsageError):
        yield from _in_servers(load_persona(config).fields.get("mcpServers"))
    for path in files.values():
        with suppress(FileNotFoundError, ValueError):
            if path.name in _SERVER_FILES:
                yield from _in_servers(json.loads(path.read_bytes()))
            elif _DOTENV.fullmatch(path.name):
                yield from _values({}, path.read_bytes())


def _values(variables: Mapping[str, str], dotenv: bytes = b"") -> list[str]:
    found = KnownSecrets.gather(variables, {"": dotenv})
    return [secret.value for secret in found.secrets if not _is_place(secret.value)]


def _in_settings(settings: Mapping[Any, Any]) -> Iterator[str]:
    """As in a dotenv file, a long random value is a secret whatever its name."""
    for name, value in settings.items():
        line = f"{re.sub(r'[^A-Za-z0-9]', '_', str(name))}={shlex.quote(str(value))}"
        yield from _values({str(name): str(value)}, line.encode(errors="replace"))


def _in_servers(document: Any) -> Iterator[str]:
    for server in _mappings(document):
        for block in _blocks(server):
            yield from _in_settings(block)
        yield from _in_settings({key: value for key, value in server.items() if isinstance(value, str)})
        arguments = server.get("args")
        for flag, word in pairwise(["", *map(str, arguments if isinstance(arguments, list) else [])]):
            header, _, value = word.partition(": ")
            yield from _values({flag if flag.startswith("-") else "": word})
            yield from _values({header: value})


def _mappings(value: Any) -> Iterator[dict[Any, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _mappings(inner)


def _blocks(server: Mapping[Any, Any]) -> list[dict[Any, Any]]:
    """A server may itself be called `env`."""
    blocks = [server[key] for key in _BLOCKS if isinstance(server.get(key), dict)]
    return [block for block in blocks if not {"command", "url"} & block.keys()]


def _without_settings(content: bytes) -> bytes:
    """Every `env` and `headers` value goes, but for a variable's name or a path that exists."""
    try:
        document = json.loads(content.strip() or b"{}")
    except ValueError:
        raise Withheld("it is not JSON, so its secrets cannot be found") from None
    before = json.dumps(document)
    for server in _mappings(document):
        for block in _blocks(server):
            for name, value in block.items():
                if value and not (_REFERENCE.fullmatch(str(value)) or _is_place(str(value))):
                    block[name] = REDACTED
    if json.dumps(document) == before:
        return content
    return f"{json.dumps(document, indent=2)}\n".encode()


def _is_place(value: str) -> bool:
    return value.startswith("/") and os.path.exists(value)
