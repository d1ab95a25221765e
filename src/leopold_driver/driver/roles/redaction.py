"""What a role says, with the owner's secrets taken out. All of this may block."""

from dataclasses import replace

from pydantic import JsonValue

from leopold_driver.known_secrets import KnownSecrets
from leopold_driver.session import Option, Question, Reply


def redacted_reply(reply: Reply, secrets: KnownSecrets) -> Reply:
    data = reply.data
    if data is not None:
        data = data.model_validate(_redacted(data.model_dump(mode="json"), secrets))
    return replace(reply, text=secrets.redact(reply.text), detail=secrets.redact(reply.detail), data=data)


def redacted_question(question: Question, secrets: KnownSecrets) -> Question:
    redact = secrets.redact
    options = tuple(Option(redact(option.label), redact(option.description)) for option in question.options)
    return replace(question, text=redact(question.text), options=options)


def _redacted(value: JsonValue, secrets: KnownSecrets) -> JsonValue:
    if isinstance(value, str):
        return secrets.redact(value)
    if isinstance(value, list):
        return [_redacted(entry, secrets) for entry in value]
    if isinstance(value, dict):
        return {name: _redacted(entry, secrets) for name, entry in value.items()}
    return value
