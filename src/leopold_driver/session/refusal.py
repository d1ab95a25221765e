"""What the API said when it refused a request, and whom that will befall."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# Gateways and clouds give these under any status, where Claude Code does not know them for what they are.
_BAD_KEY = re.compile(
    r"\b(invalid|incorrect|missing) (x-)?api[ _-]?key|\bapi[ _-]?key (is )?(not valid|invalid|expired)",
    re.IGNORECASE,
)
_UNKNOWN_MODEL = re.compile(
    r"^model: |\b(invalid|unknown|unsupported|no such|not a valid) model\b|\bmodel_not_found\b"
    r"|\bmodel:? (\S+ )?(is invalid|(was |is )?not found|does not exist)"
    r"|\bon-demand throughput isn.t supported",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Refusal:
    kind: str = ""
    """Claude Code's name for it, such as `authentication_failed`."""

    status: int | None = None
    cause: str = ""
    """A finer name, where there is one."""

    api_type: str = ""
    message: str = ""
    """The API's own words, never the model's or a tool's."""

    @classmethod
    def read(cls, frame: Mapping[str, Any]) -> "Refusal":
        return cls(
            frame.get("error") or "",
            frame.get("api_error_status"),
            frame.get("api_error") or "",
            frame.get("api_error_type") or "",
            (frame.get("api_error_params") or {}).get("server_message") or "",
        )

    @property
    def is_of_the_key(self) -> bool:
        if self.cause == "org_disabled_credential" or self.api_type == "authentication_error":
            return True
        return bool(_BAD_KEY.search(self.message))

    @property
    def is_of_the_model(self) -> bool:
        if self.kind == "model_not_found" or self.api_type == "not_found_error" or self.status == 404:
            return True
        return bool(_UNKNOWN_MODEL.search(self.message))
