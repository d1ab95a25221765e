# ruff: noqa: SIM905 (as list literals, these tables would take a line for each word)
"""The secrets in the owner's environment and dotenv files, and where else their values turn up."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import unquote

from leopold_driver.dotenv import assignments

_SHORTEST = 8
_SHORTEST_PHRASE = 16
_SHORTEST_UNNAMED = 32

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|DSN|WEBHOOK)S?\d*(_|$)"
    r"|(^|_)(PASS|PWD|PW|PAT|AUTH|AUTHORIZATION|SALT)(_|$)"
)
_HARMLESS_NAME = re.compile(
    r"(^|_)(PUBLIC|PUBLISHABLE)_|^GIT_CONFIG_KEY_|^GPG_KEYS?$"
    r"|_(ID|NAME|USER|USERNAME|EMAIL|FILE|PATH|DIR|SOCK|HOST|DOMAIN|PORT|REGION|ARN|ADDRESS|TYPE|METHOD|MODE"
    r"|ALGORITHM|PREFIX|SCOPE|MODEL|VERSION|SHA|SHA256|COMMIT|DIGEST|CHECKSUM|FINGERPRINT)S?$"
)
_TOKEN = re.compile(
    r"(?<![\w-])(?:(?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|AIza"
    r"|pypi-|dop_v1_|shpat_|\d{8,10}:AA)[\w-]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16}\b"
    r"|SG\.[\w-]{16,}\.[\w-]{16,})"
)
_LOGIN = re.compile(r"://(?P<whole>[^\s:/@]*:(?P<password>[^\s/]+)@(?P<host>[^\s:/@?]+))")
_SETTING = re.compile(r"(?<![\w-])([\w-]+)=([^\s&;,]+)")
_PLACEHOLDER = re.compile(
    r"^<.*>$|^\$(?-i:[A-Z_][A-Z0-9_]*)$|\$\{\w+.*\}|\$\(.*\)|\{\{.*\}\}|x{5}|\*{4}|\.{3}"
    r"|change[-_ ]?(me|this)|replace[-_ ]?me|placeholder|(^|[-_ ])your[-_ ]",
    re.IGNORECASE,
)
_MADE_UP = frozenset("my a not dev development local test testing example sample dummy fake insecure".split())
_WORDS = re.compile(r"(?:(?:[A-Za-z][a-z]++|[A-Z]{2,}+|a)[-_. ]?)++\d{0,4}")
_PLACE = re.compile(r"(~|\.{0,2})/.*|[\w./@-]+\.[a-z]{2,6}(:\d+)?|[\d.:]{1,21}")
# Every unencrypted OpenSSH key begins with the same line.
_KEY_LINE = re.compile(r"(?!b3BlbnNzaC1r)[A-Za-z0-9+/=]{32,}")


@dataclass(frozen=True)
class Secret:
    variable: str
    source: str
    value: str = field(repr=False)

    @property
    def stand_in(self) -> str:
        return f"[redacted {self.variable}]"


@dataclass(frozen=True)
class KnownSecrets:
    """False if there are none."""

    secrets: tuple[Secret, ...] = ()
    # The values that are no secret after all. This may be slow, so it is asked only when one turns up.
    public: Callable[[], Collection[str]] = field(default=frozenset, repr=False)

    @classmethod
    def gather(cls, environ: Mapping[str, str], files: Mapping[str, bytes]) -> Self:
        """`files` has the contents of dotenv files, by their names."""
        found = [secret for name, content in files.items() for secret in _in_dotenv(name, content)]
        for variable, value in environ.items():
            parts = _secret_parts(variable, value, in_dotenv=False)
            found += [Secret(variable, "the environment", part) for part in parts]
        by_value: dict[str, Secret] = {}
        for secret in found:
            by_value.setdefault(secret.value, secret)
        return cls(tuple(by_value.values()))

    def __bool__(self) -> bool:
        return bool(self.secrets)

    def names_in(self, content: bytes) -> list[str]:
        """Such as `API_KEY in .env`."""
        found = self._found(lambda value: value.encode(errors="surrogateescape") in content)
        return sorted({f"{secret.variable} in {secret.source}" for secret in found})

    def redact(self, text: str) -> str:
        """It may block, the first time that a value turns up."""
        stand_ins = {}
        for secret in self._found(lambda value: value in text or bool(_cut_ends(value, text))):
            stand_ins[secret.value] = secret.stand_in
            for piece in _cut_ends(secret.value, text):
                stand_ins.setdefault(piece, secret.stand_in)
        if not stand_ins:
            return text
        longest_first = sorted(stand_ins, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        return re.sub(pattern, lambda match: stand_ins[match[0]], text)

    def redact_at_once(self, text: str) -> str:
        """It never blocks, and so hides the public values too."""
        return replace(self, public=frozenset).redact(text)

    def stand_ins_in(self, content: bytes) -> set[str]:
        stand_ins = {secret.stand_in for secret in self.secrets}
        return {text for text in stand_ins if text.encode(errors="surrogateescape") in content}

    def _found(self, is_there: Callable[[str], bool]) -> list[Secret]:
        there = [secret for secret in self.secrets if is_there(secret.value)]
        return [secret for secret in there if secret.value not in self.public()]


def _cut_ends(value: str, text: str) -> list[str]:
    """What is left of the value where a long text was cut, which a line in square brackets marks."""
    if value[:_SHORTEST] not in text and value[-_SHORTEST:] not in text:
        return []
    sizes = range(_SHORTEST, len(value))
    starts = [value[:size] for size in sizes if f"{value[:size]}\n[" in text]
    ends = [value[-size:] for size in sizes if f"]\n{value[-size:]}" in text]
    return starts + ends


def _in_dotenv(name: str, content: bytes) -> Iterator[Secret]:
    for line in assignments(content.decode("utf-8-sig", errors="surrogateescape")):
        # Programs disagree on what a `#` or a backslash in a value means.
        for value in (line.plain_value, line.shell_value() or ""):
            for part in _secret_parts(line.name, value, in_dotenv=True):
                yield Secret(line.name, name, part)


def _secret_parts(variable: str, value: str, *, in_dotenv: bool) -> Iterator[str]:
    """Each lies within a line, so that it is found however the lines around it are escaped or indented."""
    if "PRIVATE KEY-----" in value:
        yield from _KEY_LINE.findall(value.replace("\\n", "\n"))
        return
    name = re.sub("(?<=[a-z])(?=[A-Z])|-", "_", variable).upper()
    for line in map(str.strip, value.splitlines()):
        yield from _by_shape(line)
        if _HARMLESS_NAME.search(name):
            continue
        if "://" in line:
            yield from _in_address(name, line, in_dotenv=in_dotenv)
        elif _SECRET_NAME.search(name):
            yield from filter(_is_hard_to_guess, [re.sub("^(Bearer|Basic) ", "", line)])
        elif in_dotenv and len(line) >= _SHORTEST_UNNAMED and _is_random(line):
            yield from filter(_is_hard_to_guess, [line])


def _by_shape(line: str) -> Iterator[str]:
    """Tokens, and the passwords in URLs and connection strings, whatever their variable is called."""
    yield from filter(_is_hard_to_guess, _TOKEN.findall(line))
    for login in _LOGIN.finditer(line):
        password, host = login["password"], login["host"]
        if _is_hard_to_guess(password):
            yield from (password, unquote(password))
        elif "." in host and not re.search(r"^127\.|^0\.|example|\.internal$|\.local", host):
            # A weak password turns up everywhere by itself, but beside a real host it opens that host.
            yield from filter(lambda whole: not _PLACEHOLDER.search(whole), [login["whole"]])
    for name, value in _SETTING.findall(line):
        is_secret = _SECRET_NAME.search(name.upper()) and not _HARMLESS_NAME.search(name.upper())
        if is_secret and _is_hard_to_guess(value):
            yield value


def _in_address(name: str, url: str, *, in_dotenv: bool) -> Iterator[str]:
    """The random part of an address that is itself the key, as a webhook's is."""
    is_key = re.search("HOOK|DSN", f"{name} {url.upper()}")
    if not (is_key or in_dotenv):
        return
    shortest = _SHORTEST_PHRASE if is_key else _SHORTEST_UNNAMED
    for part in re.split("[/:@?&=]", url):
        if len(part) >= shortest and "." not in part and _is_random(part):
            yield part


def _is_hard_to_guess(value: str) -> bool:
    if len(value) < _SHORTEST or len(set(value)) < _SHORTEST // 2 or _PLACEHOLDER.search(value):
        return False
    if _PLACE.fullmatch(value):
        # One base64 key in 64 begins with a slash.
        return len(value) >= _SHORTEST_UNNAMED and "." not in value and _is_random(value)
    if _WORDS.fullmatch(value) and not _is_random(value):
        return len(value) >= _SHORTEST_PHRASE and _MADE_UP.isdisjoint(re.split("[-_. ]", value.lower()))
    return True


def _is_random(value: str) -> bool:
    """Unlike words, a generated key keeps changing between digits, small letters and capitals."""
    if not re.fullmatch(r"[\w+/=.~-]+", value):
        return False
    if re.fullmatch("[0-9a-fA-F-]{16,}", value):
        return len(set(value)) >= _SHORTEST
    changes = re.findall(r"(?=[a-z][A-Z\d]|[A-Z][a-z\d]|\d[A-Za-z])", value)
    return len(changes) > len(value) * 0.3
