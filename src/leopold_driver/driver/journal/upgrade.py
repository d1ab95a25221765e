"""Version 1's lines, read as today's records."""

from collections.abc import Iterator
from typing import Any

from leopold_driver.driver.journal.records import Record, record_from

Fields = dict[str, Any]


class Version1:
    """Give it a journal's lines in order. Version 1 knew a landing by its position, which becomes its id."""

    def __init__(self) -> None:
        self._bases: dict[str, str] = {}
        self._landed_keys: list[str] = []
        # A later line may take a paused item up again with its edits, so a pause counts only at the end.
        self._pauses: dict[str, Fields] = {}

    def upgrade(self, line: Fields) -> Iterator[Record]:
        data = line["data"]
        about = {"time": line["time"], "item": line["item"], "key": data.get("key", "")}
        if line["kind"] == "item_paused":
            self._pauses[data["key"]] = about | {"kind": "item_paused", "tree": data["tree"]}
            return
        if "state" in data:
            self._pauses.pop(about["key"], None)
        for kind, fields in self._steps(line["kind"], data):
            yield record_from(fields | about | {"kind": kind})

    def last_records(self) -> Iterator[Record]:
        for pause in self._pauses.values():
            yield record_from(pause)

    def _steps(self, kind: str, data: Fields) -> Iterator[tuple[str, Fields]]:
        if "base" in data and kind != "reported":
            self._bases[data["key"]] = data["base"]
        move = _work(data.get("move"))
        match kind:
            case "baseline" | "checked":
                yield kind, {"check": data}
            case "notice":
                yield _notice(data)
            case "item_started" | "item_resumed":
                yield "item_started", _started(data)
            case "item_rebased":
                yield kind, {"work": _span(data), "dropped": _work(data.get("dropped"))}
                # Work went into the checkout for its last checks, and back to its copy if they failed.
                yield "item_started", _started(data | {"text": ""})
            case "merged":
                pass
            case "reported":
                yield kind, data | {"claim": data if "terms" in data else None}
            case "item_landed":
                yield kind, self._landed(data)
            case "item_verified":
                yield kind, data | {"why": "", "boxes": data["tick"]}
            case "item_set_aside":
                yield kind, data | {"work": _work(data.get("work")), "move": move}
                return
            case "item_reopened":
                undone = [str(position) for position in data["undone"] if self._is_own(position, data["key"])]
                yield kind, data | {"boxes": data["untick"], "undone": undone, "move": move}
                return
            case "boxes_reopened":
                yield kind, data | {"boxes": data["untick"]}
            case "decided" if "message_id" in data:
                yield "answered", data | {"boxes": data.get("tick", [])}
            case "committed":
                yield kind, data | {"landing": str(data["landing"])}
            case _:
                yield kind, data
        if move:
            yield "files_moved", {"move": move}

    def _is_own(self, position: int, key: str) -> bool:
        """Positions shift if a damaged line is deleted."""
        return self._landed_keys[position : position + 1] == [key]

    def _landed(self, data: Fields) -> Fields:
        landing = str(len(self._landed_keys))
        self._landed_keys.append(data["key"])
        # The line that held its base may have been damaged and deleted.
        base = self._bases.pop(data["key"], data["tree"])
        work = {"base": base, "tree": data["tree"]}
        return data | {"landing": landing, "work": work, "boxes": data.get("tick", [])}


def _notice(data: Fields) -> tuple[str, Fields]:
    if "state" in data:
        return "item_reset", data
    if "git_changed" in data:
        return "git_changed", data
    return "notice", data


def _started(data: Fields) -> Fields:
    return data | {"checks": [], "work": _span(data), "patch": _work(data.get("patch"))}


def _span(data: Fields) -> Fields:
    return {"base": data["base"], "tree": data["tree"]}


def _work(pair: list[str] | None) -> Fields | None:
    if not pair:
        return None
    return {"base": pair[0], "tree": pair[1]}
