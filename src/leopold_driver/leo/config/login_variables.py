# ruff: noqa: SIM905 (as list literals, these tables would take a line for each word)
"""The variables by which Claude Code logs in and reaches the network."""

import os
from collections.abc import Mapping
from pathlib import Path

from leopold_driver.claude_home import is_on, json_in, settings_files, with_variables_of

_CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
# They say together who calls AWS, so two sets of them must never be mixed.
AWS_IDENTITY = tuple(
    """AWS_PROFILE AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK
    AWS_ROLE_ARN AWS_ROLE_SESSION_NAME AWS_WEB_IDENTITY_TOKEN_FILE""".split()
)
# By the switch that turns each on. A name that ends in `_` stands for all that begin with it.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": (
        *AWS_IDENTITY,
        *"""AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE AWS_CA_BUNDLE
        AWS_ENDPOINT_URL AWS_ENDPOINT_URL_ AWS_USE_ AWS_CONTAINER_ ANTHROPIC_BEDROCK_
        CLAUDE_CODE_SKIP_BEDROCK_AUTH""".split(),
    ),
    "CLAUDE_CODE_USE_VERTEX": tuple(
        """ANTHROPIC_VERTEX_ CLOUD_ML_REGION VERTEX_REGION_ GOOGLE_APPLICATION_CREDENTIALS GCLOUD_PROJECT
        GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_QUOTA_PROJECT CLOUDSDK_CONFIG
        GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES CLAUDE_CODE_SKIP_VERTEX_AUTH""".split()
    ),
    "CLAUDE_CODE_USE_FOUNDRY": tuple(
        """ANTHROPIC_FOUNDRY_ AZURE_TENANT_ID AZURE_CLIENT_ AZURE_FEDERATED_TOKEN_FILE AZURE_AUTHORITY_HOST
        AZURE_TOKEN_CREDENTIALS AZURE_CONFIG_DIR CLAUDE_CODE_SKIP_FOUNDRY_AUTH""".split()
    ),
}
# Each of these chooses who pays.
PAYERS = (*_CREDENTIALS, *_CLOUDS)
_ANY_LOGIN = (
    *PAYERS,
    *"""ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_DEFAULT_ ANTHROPIC_SMALL_FAST_
    CLAUDE_CONFIG_DIR""".split(),
)
NETWORK = tuple(
    """HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
    NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE CLAUDE_CODE_CERT_STORE
    CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY CLAUDE_CODE_CLIENT_KEY_PASSPHRASE
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC""".split()
)
_PATH_ENDINGS = tuple("_FILE _DIR _PATH _BUNDLE _CERT _CERTS _CLIENT_KEY _CREDENTIALS _CONFIG".split())


def has_login(variables: Mapping[str, str]) -> bool:
    return bool(_clouds_in(variables)) or any(variables.get(name) for name in _CREDENTIALS)


def needed_here(workspace: Path) -> dict[str, str]:
    """Those of this process. A cloud's keys count only if Claude Code uses that cloud."""
    clouds = _clouds_in(with_settings(workspace, os.environ))
    wanted = (*_ANY_LOGIN, *NETWORK, *(name for switch in clouds for name in _CLOUDS[switch]))
    return {name: _from_anywhere(name, text) for name, text in _among(os.environ, wanted).items()}


def of_any_login(variables: Mapping[str, str]) -> dict[str, str]:
    return _among(variables, (*_ANY_LOGIN, *NETWORK, *(name for own in _CLOUDS.values() for name in own)))


def has_own_model_names(workspace: Path, saved: Mapping[str, str]) -> bool:
    """Whether a gateway or a cloud is in use, whose owner may call a model anything."""
    variables = with_settings(workspace, {**saved, **os.environ})
    return bool(variables.get("ANTHROPIC_BASE_URL") or _clouds_in(variables))


def with_settings(workspace: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """With the `env` blocks of Claude Code's settings, where a cloud is often turned on."""
    return with_variables_of(map(json_in, settings_files(workspace, variables)), variables)


def _clouds_in(variables: Mapping[str, str]) -> list[str]:
    return [name for name in _CLOUDS if is_on(name, variables)]


def _among(variables: Mapping[str, str], wanted: tuple[str, ...]) -> dict[str, str]:
    prefixes = tuple(name for name in wanted if name.endswith("_"))
    return {
        name: text
        for name, text in variables.items()
        if text and (name in wanted or name.startswith(prefixes))
    }


def _from_anywhere(name: str, text: str) -> str:
    """Cron starts in another folder, where a relative path would name nothing."""
    if name.endswith(_PATH_ENDINGS) and os.path.exists(text):
        return os.path.abspath(text)
    return text
