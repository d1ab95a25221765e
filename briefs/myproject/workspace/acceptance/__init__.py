"""The owner's tests, a file for each item of the plan. They run the program as a user would."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def spend(*arguments):
    command = [sys.executable, "spend.py", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)


def spend_on(rows, *flags):
    """Run the program on a file named rows.csv, whose line 2 is the first of `rows`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        path.write_text("\n".join(["date,category,amount", *rows, ""]), encoding="utf-8")
        return spend(str(path), *flags)
