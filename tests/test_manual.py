import os
import re
from pathlib import Path

import pytest
from fork_rig import Forked, run_forked

from rig import LEOPOLD

ROOT = Path(__file__).parent.parent


def test_the_command_reference_is_current():
    made = run_forked([ROOT / "scripts/cli_reference.py"])

    assert made.stdout == (ROOT / "docs/cli.md").read_text(), "run scripts/cli_reference.py > docs/cli.md"


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = {
        page: {(page.parent / path).resolve() for path in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text())}
        for page in pages
    }

    assert [path for paths in links.values() for path in paths if not path.exists()] == []
    assert {page.resolve() for page in pages[1:]} <= links[pages[0]]


def test_every_link_to_a_section_finds_its_heading():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").glob("*.md")]
    lost = []
    for page in pages:
        for path, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text()):
            target = page.parent / (path or page.name)
            if anchor not in anchors_of(target):
                lost.append(f"{page.name}: {path}#{anchor}")

    assert lost == []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    ("program", "typed", "offered"),
    [("leopold", "drive --bu", "--budget-usd"), ("leo", "cron ins", "install")],
)
def test_the_shell_is_offered_completions(program, typed, offered):
    asking = {
        f"_{program.upper()}_COMPLETE": "complete_bash",
        "COMP_WORDS": f"{program} {typed}",
        "COMP_CWORD": "2",
    }

    ran = run_forked([Path(LEOPOLD).with_name(program)], env=os.environ | asking)

    assert ran.stdout.split() == [offered]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_no_color_turns_colour_off_on_a_terminal(monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    reader, terminal = os.openpty()

    with open(reader, "rb", buffering=0) as screen, open(terminal, "wb"), open(os.devnull, "r+") as null:
        Forked([LEOPOLD, "status", "absent"], streams=[null.fileno(), null.fileno(), terminal]).wait()
        shown = screen.read(4096)

    assert b"no such brief" in shown
    assert (b"\x1b[31m" in shown) == (not no_color)
