"""What a drive hands to `leo notify --json`, and which Leo it is for."""

import hashlib
import json
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from leopold_driver.errors import UsageError
from leopold_driver.files import replace_file
from leopold_driver.leo.config import Config, load_config
from leopold_driver.leo.config.redaction import redact
from leopold_driver.leo.delivery import deliver, home_address
from leopold_driver.leo.drives import subjects
from leopold_driver.leo.drives.subjects import DRIVE_PREFIX, Subject
from leopold_driver.leo.drives.wording import literal
from leopold_driver.telegram import Address, Button, Delivery, Outbox
from leopold_driver.text import one_line

_FORM = 'The input should be one JSON object with text in "title", "body" or both'
_MOST_BUTTONS = 20
_LABEL_LENGTH = 40
_DONE = "Done"


@dataclass(frozen=True)
class News:
    title: str
    body: str
    # The rest is a drive's. With `key` it is a question.
    plan: str = ""
    time: float = 0.0
    key: str = ""
    options: tuple[str, ...] = ()
    human: bool = False

    @property
    def is_question(self) -> bool:
        return bool(self.plan and self.time and self.key)


def parse_news(payload: str) -> News:
    try:
        given = json.loads(payload)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{_FORM}: {error}.") from None
    parts = [given.get(key, "") for key in ("title", "body")] if isinstance(given, dict) else []
    if not (all(isinstance(part, str) for part in parts) and "".join(parts).strip()):
        raise UsageError(f"{_FORM}.")
    match {"plan": "", "time": 0.0, "key": "", "options": [], "human": False} | given:
        case {
            "plan": str(plan),
            "time": float(time) | int(time),
            "key": str(key),
            "options": list(options),
            "human": bool(human),
        } if all(isinstance(option, str) for option in options):
            choices = (_DONE,) if human else tuple(option for option in options if option.strip())
            return News(parts[0].strip(), parts[1].strip(), plan, time, key, choices[:_MOST_BUTTONS], human)
    raise UsageError(
        '"plan", "time", "key", "options" and "human" should be as a drive writes them, or absent.'
    )


def as_markdown(news: News) -> str:
    paragraphs = [news.title and f"**{literal(news.title)}**", literal(news.body)]
    if news.is_question:
        if any(len(option) > _LABEL_LENGTH for option in news.options):
            paragraphs.append(literal("\n".join(map(_numbered, enumerate(news.options)))))
        if news.human:
            paragraphs.append(f"Press {_DONE} when you have done it.")
        else:
            paragraphs.append(f"{'Press a button, or reply' if news.options else 'Reply'} to this message.")
    return "\n\n".join(filter(None, paragraphs))


async def send_news(config: Config, news: News, *, topic: str | None = None) -> Delivery:
    return await deliver(config, _queue(config, home_address(config, topic), _redacted(config, news)))


def _redacted(config: Config, news: News) -> News:
    """This comes first, since the token cannot be found in a text that has been escaped."""
    title, body, *options = (redact(config, text) for text in (news.title, news.body, *news.options))
    return replace(news, title=title, body=body, options=tuple(options))


def _queue(config: Config, address: Address, news: News) -> int:
    """A drive's news is queued once, however often it is handed over."""
    token, key = None, None
    if news.plan:
        subjects.note_state_home(config)
    if news.plan and news.time:
        key = f"drive:{hashlib.sha256(json.dumps(astuple(news)).encode()).hexdigest()}"
    if news.is_question:
        subject = Subject(subjects.own_state_home(), news.plan, news.time, news.key, news.options)
        token = subjects.remember(config, subject)
    labels = _labels(news.options) if token else []
    buttons = [Button(label, f"{DRIVE_PREFIX}{token}:{index}") for index, label in enumerate(labels)]
    entry = Outbox(config.database).add(address, as_markdown(news), source="notify", buttons=buttons, key=key)
    if token:
        subjects.note_asked(config, token, entry)
    return entry


def _labels(options: tuple[str, ...]) -> list[str]:
    """Options that a button would cut short are numbered, and given whole in the text."""
    long = any(len(option) > _LABEL_LENGTH for option in options)
    return [
        one_line(label, _LABEL_LENGTH) for label in (map(_numbered, enumerate(options)) if long else options)
    ]


def _numbered(option: tuple[int, str]) -> str:
    return f"{option[0] + 1}) {option[1]}"


def receive_news_here(config: Config) -> None:
    """Make this the Leo that drives write to."""
    _signpost().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    moved = config.workspace != load_config(config.path).workspace
    place = {"version": 1, "config": str(config.path), "workspace": str(config.workspace) if moved else None}
    replace_file(_signpost(), json.dumps(place).encode(), mode=0o600)


def config_for_drives() -> Config:
    """Never one from the current folder or above it: a drive's agent may have written that."""
    with suppress(FileNotFoundError, ValueError, KeyError):
        place = json.loads(_signpost().read_bytes())
        if Path(place["config"]).is_file():
            return load_config(place["config"], place["workspace"])
    for path in (Path.home() / ".leo/leo.yaml", Path.home() / "leo/leo.yaml"):
        if path.is_file():
            return load_config(path)
    raise UsageError("There is no Leo to send with: run `leo chat start` in its workspace, or `leo setup`.")


def _signpost() -> Path:
    # Not under XDG_STATE_HOME, on which the chat and the drive may differ.
    return Path.home() / ".local/state/leopold/leo.json"
