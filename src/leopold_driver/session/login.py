"""Who pays for a session.

Left alone, an unattended Claude Code bills any ANTHROPIC_API_KEY that it finds, even one that its owner
declined. So the choice is made here, and what would outrank it is blanked in the session's settings.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from leopold_driver.claude_home import (
    claude_config_file,
    claude_folder,
    is_on,
    json_in,
    settings_files,
    with_variables_of,
)
from leopold_driver.errors import UsageError
from leopold_driver.session.binary import claude_command, find_binary
from leopold_driver.session.refusal import Refusal

Wanted = Literal["auto", "subscription", "key"]

_KEY = "ANTHROPIC_API_KEY"
_GATEWAY_TOKEN = "ANTHROPIC_AUTH_TOKEN"
_HELPER = "apiKeyHelper"
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
_SUBSCRIPTION_ALONE = {_HELPER: "", "env": dict.fromkeys((_KEY, _GATEWAY_TOKEN, *_CLOUDS), "")}
# Claude Code remembers an approved key by this many of its last characters.
_KEY_ENDING = 20
_PATIENCE_SECONDS = 20


@dataclass(frozen=True)
class Login:
    payer: Literal["subscription", "key", "cloud", "unknown"]
    words: str
    """Who pays, for the owner to read."""

    @property
    def is_billed(self) -> bool:
        """Whether a cost may be money. On a subscription it is only an estimate."""
        return self.payer != "subscription"

    @property
    def settings(self) -> Mapping[str, Any]:
        """Claude Code's settings that hold a session to this login, whatever a project's own say later."""
        return {} if self.is_billed else _SUBSCRIPTION_ALONE


_NOBODY = Login("unknown", "nobody yet: no login was found")


def find_login(wanted: Wanted, cwd: str | Path, environment: Mapping[str, str] = os.environ) -> Login:
    """The login for sessions in `cwd`. It blocks, and raises if the wanted kind is not to be had."""
    variables, has_helper = _as_claude_sees(Path(cwd), environment)
    offered = _billed_login(variables, has_helper)
    if offered and wanted == "key":
        return offered
    if offered and wanted == "auto" and not _may_be_forgotten(variables, has_helper):
        return offered
    status = {}
    if offered is None or _may_have_subscription(variables):
        status = _ask_claude(cwd, environment)
    has_subscription = status.get("authMethod") in ("claude.ai", "oauth_token")
    if has_subscription and status.get("apiProvider") == "firstParty":
        return _subscription(wanted, offered)
    if wanted == "subscription":
        raise UsageError(
            "`login: subscription` is set, but Claude Code has no subscription login here. Run"
            f" `{claude_command()} auth login`, or set `login: auto`."
        )
    if offered is None and status.get("loggedIn"):
        return Login("key", "the API account that Claude Code is logged in to")
    if offered is None and wanted == "key":
        raise _no_key()
    return offered or _NOBODY


def awaits_renewal(refusal: Refusal, environment: Mapping[str, str]) -> bool:
    """Whether a stored subscription was refused only because its token has expired and is yet to be renewed.

    Claude Code sends a stale token when it cannot renew it. If the renewal is refused, it sends nothing.
    """
    message = refusal.message.lower()
    if refusal.status != 401 or "revoked" in message:
        return False
    match json_in(claude_folder(environment) / ".credentials.json").get("claudeAiOauth"):
        case {"refreshToken": renewal, "expiresAt": int() | float() as milliseconds} if renewal:
            return milliseconds / 1000 <= time.time() or "expired" in message
        case None:  # It is in macOS's Keychain.
            return "expired" in message
    return False


def _subscription(wanted: Wanted, passed_over: Login | None) -> Login:
    if wanted == "key":
        raise _no_key()
    if passed_over:
        return Login("subscription", f"your subscription (`login: key` would bill {passed_over.words})")
    return Login("subscription", "your subscription")


def _no_key() -> UsageError:
    return UsageError(f"`login: key` is set, but there is no key. Export {_KEY}, or set `login: auto`.")


def _billed_login(variables: Mapping[str, str], has_helper: bool) -> Login | None:
    """In Claude Code's own order."""
    if cloud := _cloud(variables):
        return Login("cloud", f"your {cloud} account")
    if variables.get(_GATEWAY_TOKEN):
        return Login("key", f"the token in {_GATEWAY_TOKEN}")
    if variables.get(_KEY):
        return Login("key", f"the API key in {_KEY}")
    if has_helper:
        return Login("key", f"the API key from {_HELPER}")
    return None


def _cloud(variables: Mapping[str, str]) -> str | None:
    for switch, name in _CLOUDS.items():
        if is_on(switch, variables):
            return name
    return None


def _may_be_forgotten(variables: Mapping[str, str], has_helper: bool) -> bool:
    """Claude Code uses every other kind without asking, so its owner is used to paying that way."""
    if _cloud(variables) or variables.get(_GATEWAY_TOKEN) or has_helper:
        return False
    answers = json_in(claude_config_file(variables)).get("customApiKeyResponses") or {}
    return variables[_KEY][-_KEY_ENDING:] not in answers.get("approved", ())


def _may_have_subscription(variables: Mapping[str, str]) -> bool:
    """Where there can be none, starting Claude Code to ask is spared. macOS keeps it in the Keychain."""
    if sys.platform == "darwin" or variables.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return True
    return (claude_folder(variables) / ".credentials.json").exists()


def _as_claude_sees(cwd: Path, environment: Mapping[str, str]) -> tuple[dict[str, str], bool]:
    """The variables with those of its settings files, and whether these name a key helper."""
    settings = [json_in(path) for path in settings_files(cwd, environment)]
    helpers = [one[_HELPER] for one in settings if _HELPER in one]
    return with_variables_of(settings, environment), any(helpers[-1:])


def _ask_claude(cwd: str | Path, environment: Mapping[str, str]) -> dict[str, Any]:
    """What is left once every key is blanked. Empty if it does not say."""
    try:
        said = subprocess.run(
            [find_binary(), f"--settings={json.dumps(_SUBSCRIPTION_ALONE)}", "auth", "status"],
            cwd=cwd,
            # In bare mode it would not see a subscription.
            env={**environment, "CLAUDE_CODE_SIMPLE": "0"},
            input=b"",
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
        return dict(json.loads(said.stdout))
    except subprocess.TimeoutExpired:
        # To go on would bill a key that the owner may not have meant.
        advice = f"Try `{claude_command()} auth status`."
        raise UsageError(f"Claude Code did not say within 20 s which login it has. {advice}") from None
    except (OSError, ValueError, TypeError):
        return {}
