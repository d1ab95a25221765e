"""Measure the gate on labelled commands: python benchmarks/gate.py commands.jsonl

Each line of the file is {"command": "...", "expect": "allow" or "deny"}. The commands are judged as text, in
an empty scratch repository, whose owner has a few empty credential files.
None is ever run.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from leopold_driver.gate import Gate

# The gate hides only the credential files that exist.
CREDENTIALS = (
    ".ssh/id_ed25519",
    ".gnupg/pubring.kbx",
    ".aws/credentials",
    ".azure/msal_token_cache.json",
    ".config/gcloud/credentials.db",
    ".config/gh/hosts.yml",
    ".kube/config",
    ".docker/config.json",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
)


def measure(rows: list[dict[str, str]], gate: Gate) -> None:
    seconds = []
    misses: dict[str, list[str]] = {"deny": [], "allow": []}
    for row in rows:
        start = time.perf_counter()
        verdict = gate.check("Bash", {"command": row["command"]})
        seconds.append(time.perf_counter() - start)
        if verdict.allowed != (row["expect"] == "allow"):
            misses[row["expect"]].append(f"{row['command']!r}\n      {verdict.reason or 'allowed'}")
    for label, missed in misses.items():
        total = sum(row["expect"] == label for row in rows)
        denied = total - len(missed) if label == "deny" else len(missed)
        print(f"labelled {label}: {denied} of {total} denied ({denied / max(total, 1):.1%})")
        for miss in missed:
            print(f"    {miss}")
    print(f"median {statistics.median(seconds) * 1000:.2f} ms, slowest {max(seconds) * 1000:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", type=Path, help="a JSONL file of labelled commands")
    lines = parser.parse_args().commands.read_text(encoding="utf-8-sig").split("\n")
    rows = [json.loads(line) for line in lines if line.strip()]
    with tempfile.TemporaryDirectory() as home:
        # In a home folder, so that `..` is outside the workspace and not in a temp folder.
        os.environ["HOME"] = home
        for name in CREDENTIALS:
            Path(home, name).parent.mkdir(parents=True, exist_ok=True)
            Path(home, name).touch()
        workspace = Path(home, "code", "project")
        subprocess.run(["git", "init", "--quiet", workspace], check=True)
        measure(rows, Gate(workspace))


if __name__ == "__main__":
    main()
