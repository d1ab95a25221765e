import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from leopold_driver import Brief, drive
from leopold_driver.brief import read_decisions
from leopold_driver.driver.evidence import proof
from leopold_driver.testing import Call

SAMPLE = Path(__file__).parents[1] / "briefs" / "myproject"

pytestmark = pytest.mark.skipif(
    "[x]" in (SAMPLE / "PLAN.md").read_text() and not os.environ.get("CI"),
    reason="briefs/myproject has been driven in this checkout",
)

READ_WITH_CARE = """\
        rows = csv.DictReader(file)
        try:
            return [parse_row(row) for row in rows]
        except (ArithmeticError, TypeError, ValueError):
            raise ValueError(f"{path}:{rows.line_num}: expected YYYY-MM-DD,category,amount") from None


def parse_row(row):
    if None in row or not Decimal(row["amount"]).is_finite():
        raise ValueError(row)
"""
READ_OR_EXIT = """\
    try:
        expenses = read_expenses(options.file)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{error}\\n")
"""
MONTH = """\
def month(text):
    return date.fromisoformat(f"{text}-01")


def main():
"""
IN_MONTH = "    expenses = [e for e in expenses if options.month in (None, e.day.replace(day=1))]\n"
AS_JSON = """\
    totals = totals_by_category(expenses)
    categories = {name: f"{amount:.2f}" for name, amount in totals.items()}
    report = {"categories": categories, "total": f"{sum(totals.values()):.2f}"}
    print(json.dumps(report) if options.json else as_table(totals))
"""
EXAMPLE = """\
$ python3 spend.py expenses.csv --month 2025-03 --json
{"categories": {"rent": "950.00", "transport": "31.50"}, "total": "981.50"}
"""
READ = "        return [parse_row(row) for row in csv.DictReader(file)]\n\n\ndef parse_row(row):\n"
PARSE = "    options = parser.parse_args()\n"
PRINT = "    print(as_table(totals_by_category(expenses)))\n"

# For each item in turn: a file, and the replacements in it that do the item.
SOLUTION = [
    ("spend.py", {READ: READ_WITH_CARE, "    expenses = read_expenses(options.file)\n": READ_OR_EXIT}),
    (
        "spend.py",
        {
            "def main():\n": MONTH,
            PARSE: '    parser.add_argument("--month", type=month, metavar="YYYY-MM")\n' + PARSE,
            PRINT: IN_MONTH + PRINT,
        },
    ),
    (
        "spend.py",
        {
            "import csv\n": "import csv\nimport json\n",
            PARSE: '    parser.add_argument("--json", action="store_true")\n' + PARSE,
            PRINT: AS_JSON,
        },
    ),
    ("README.md", {"```console\n": "```console\n" + EXAMPLE}),
]
FORK = {
    "question": "Is an amount in the JSON a number or a string?",
    "header": "Amounts",
    "options": [{"label": "Number", "description": "12.5"}, {"label": "String", "description": '"12.50"'}],
    "multiSelect": False,
}
RULING = {
    "choice": "String",
    "why": "The charter says so.",
    "clause": "In JSON an amount is a string with two decimal places",
    "reversible": True,
    "charter_clear": True,
}


@pytest.fixture
def brief(tmp_path):
    """The sample as it lies in a fresh clone: inside a larger repository."""
    clone = tmp_path / "clone"
    shutil.copytree(SAMPLE, clone / "briefs" / "myproject")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Clone"]):
        subprocess.run(["git", *arguments], cwd=clone, check=True, capture_output=True)
    return Brief.load(clone / "briefs" / "myproject")


def solved(brief, item):
    name, replacements = SOLUTION[item.number - 1]
    path = brief.workspace / name
    text = path.read_text()
    for old, new in replacements.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return path, text


def test_the_sample_reads_cleanly_and_has_a_budget():
    brief = Brief.load(SAMPLE)
    assert brief.notices == ()
    assert brief.workspace == SAMPLE.resolve() / "workspace"
    assert brief.guardrails.budget_usd == 5
    assert brief.guardrails.protect == ("acceptance/**", "expenses.csv")


@pytest.fixture
def bare_path(tmp_path, monkeypatch):
    """A PATH that holds a Python with no packages, and what the driver itself needs."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    for name in ("git", "bash"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))


def passes(brief, command):
    return subprocess.run(command, shell=True, cwd=brief.workspace, capture_output=True).returncode == 0


@pytest.mark.anyio
@pytest.mark.usefixtures("bare_path")
async def test_each_check_is_red_until_its_item_is_done_and_the_plan_can_be_finished(
    brief, model, monkeypatch
):
    monkeypatch.setattr(proof, "GRACE_SECONDS", 600)

    def script(request):
        (item,) = (item for item in brief.plan.items if item.text == request.item)
        if request.role == "judge":
            yield Call("StructuredOutput", RULING)
            return
        if item.number == 3:
            yield Call("AskUserQuestion", {"questions": [FORK]})
        path, text = solved(brief, item)
        yield Call("Read", {"file_path": path.name})
        yield Call("Write", {"file_path": path.name, "content": text})
        yield Call("StructuredOutput", {"status": "done", "summary": "Done."})

    (verification,) = brief.guardrails.verification
    assert passes(brief, verification)
    model.script = script
    # A scripted reviewer would say nothing about the sample, and doubles the time.
    events = []
    result = await drive(Brief.load(brief.folder, review="off"), on_event=events.append)

    assert result.stop_reason == "finished", result.detail
    assert [item.state for item in result.items] == ["verified"] * 4
    red_before = [[check.command for check in event.proof.red] for event in events if event.kind == "proved"]
    assert red_before == [list(item.checks) for item in brief.plan.items]
    (decision,) = read_decisions(brief.decisions_path)
    assert (decision.clause, decision.review) == (RULING["clause"], False)
