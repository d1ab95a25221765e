"""OpenClaw's jobs and pairings, from its SQLite file and from the files that came before it."""

import json
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from leopold_driver.leo.migrate.loose import Json, at, word, words
from leopold_driver.leo.migrate.settings import read_json
from leopold_driver.leo.migrate.steps import Step, Unfit, skipped

# The only tables that are read, since others hold secrets, and the columns that each must have.
_TABLES = {
    "cron_jobs": {"job_id", "job_json"},
    "cron_job_scratch": {"job_id", "content"},
    "channel_pairing_allow_entries": {"channel_key", "entry"},
}


@dataclass(frozen=True)
class Store:
    # One from the database has its `declarationKey`, and its `scratch` text.
    jobs: tuple[Json, ...]
    # Those who paired with a bot, by its account.
    paired: Mapping[str, list[str]]
    left_out: tuple[Step, ...]


def read_store(state: Path, jobs_file: Path) -> Store:
    left_out: list[Step] = []
    tables = _tables(state / "state" / "openclaw.sqlite", left_out)
    scratch = {_identity(row): word(row, "content") for row in tables["cron_job_scratch"]}
    rows = tables["cron_jobs"]
    in_use = [row for row in rows if row.get("store_key") == str(jobs_file)] or rows
    if len(in_use) < len(rows):
        left_out.append(skipped("jobs of another store", "OpenClaw's config no longer points to them"))
    jobs = [_job(row) | {"scratch": scratch.get(_identity(row), "")} for row in in_use]
    known = {word(job, "id") for job in jobs}
    jobs += [job for job in _older_jobs(jobs_file, left_out) if word(job, "id") not in known]
    if (stale := jobs_file.with_name(f"{jobs_file.name}.migrated")).exists():
        left_out.append(skipped(stale.name, "it is a stale copy, from before OpenClaw's database"))
    paired: dict[str, list[str]] = {}
    for row in tables["channel_pairing_allow_entries"]:
        if row["channel_key"] == "telegram":
            paired.setdefault(word(row, "account_id") or "default", []).append(word(row, "entry"))
    for path in sorted(state.glob("credentials/telegram*-allowFrom.json")):
        account = path.name.removeprefix("telegram").removesuffix("-allowFrom.json")[1:] or "default"
        try:
            paired.setdefault(account, words(read_json(path), "allowFrom"))
        except Unfit as why:
            left_out.append(skipped(path.name, str(why)))
    return Store(tuple(jobs), paired, tuple(left_out))


def _identity(row: Json) -> tuple[str, str]:
    return word(row, "store_key"), word(row, "job_id")


def _job(row: Json) -> dict[str, Any]:
    """The columns are what OpenClaw goes by, so they win."""
    job = None
    with suppress(ValueError, TypeError):
        job = json.loads(row["job_json"])
    columns = {"id": "job_id", "name": "name", "enabled": "enabled"}
    columns |= {"agentId": "agent_id", "declarationKey": "declaration_key"}
    given = {key: row[column] for key, column in columns.items() if row.get(column) is not None}
    return (job if isinstance(job, dict) else {}) | given


def _older_jobs(path: Path, left_out: list[Step]) -> list[dict[str, Any]]:
    try:
        document = read_json(path) if path.exists() else []
        jobs = document if isinstance(document, list) else at(document, "jobs")
        if not isinstance(jobs, list):
            raise Unfit('it has no list of "jobs"')
    except Unfit as why:
        left_out.append(skipped(f"every job in {path.name}", str(why)))
        return []
    return [job if isinstance(job, dict) else {} for job in jobs]


def _tables(path: Path, left_out: list[Step]) -> dict[str, list[Json]]:
    tables: dict[str, list[Json]] = {name: [] for name in _TABLES}
    if not path.exists():
        return tables
    try:
        with _untouched(path.resolve()) as uri, closing(sqlite3.connect(uri, uri=True)) as db:
            db.row_factory = sqlite3.Row
            for name, needed in _TABLES.items():
                columns = {row["name"] for row in db.execute(f"PRAGMA table_info({name})")}
                if needed <= columns:
                    order = " ORDER BY sort_order" if "sort_order" in columns else ""
                    tables[name] = [dict(row) for row in db.execute(f"SELECT * FROM {name}{order}")]
                elif columns:
                    missing = ", ".join(sorted(needed - columns))
                    why = f"it has no column {missing}, so it is from a release that Leo does not know"
                    left_out.append(skipped(f"table {name}", why))
    except (sqlite3.Error, OSError, Unfit) as error:
        left_out.append(skipped(f"every job in {path.name}", f"it cannot be read ({error})"))
    return tables


@contextmanager
def _untouched(path: Path) -> Iterator[str]:
    """Even a read-only connection makes -wal and -shm files, and an immutable one passes over the WAL."""
    log = path.with_name(f"{path.name}-wal")
    if not log.exists():
        yield f"{path.as_uri()}?mode=ro&immutable=1"
        return
    with TemporaryDirectory(prefix="leo-migrate-") as folder:
        before = path.stat().st_mtime_ns
        for file in (path, log):
            shutil.copyfile(file, Path(folder, file.name))
        if path.stat().st_mtime_ns != before:
            raise Unfit("OpenClaw is writing to it; stop OpenClaw and run this again")
        yield Path(folder, path.name).as_uri()
