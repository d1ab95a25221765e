"""Read's own errors point to a shell or to poppler, which the agent may not have."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from leopold_driver.leo.documents.kinds import SUFFIXES, Kind

_ADVICE = "If Read could not open that document, use the read_document tool, which needs no other program."


def advice_after(tool: str, fields: Mapping[str, Any], response: object) -> str:
    if tool != "Read":
        return ""
    kind = SUFFIXES.get(PurePath(str(fields.get("file_path", ""))).suffix.lower())
    if kind is None or (kind is Kind.PDF and "PDF file read" in str(response)):
        return ""
    return _ADVICE
