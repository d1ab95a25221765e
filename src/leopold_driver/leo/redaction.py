"""Keeps the bot token out of any text that leaves Leo's hands."""

from leopold_driver.leo.config.values import Config

REDACTED = "[redacted]"


def secret_of(config: Config) -> str:
    """The token without the bot's id, which is public and which a text may leave out."""
    return config.token.rpartition(":")[2]


def redact(config: Config, text: str) -> str:
    if not config.token:
        return text
    text = text.replace(config.token, REDACTED)
    secret = secret_of(config)
    # A placeholder such as `1:x` would otherwise take every x with it.
    return text.replace(secret, REDACTED) if len(secret) >= 8 else text
