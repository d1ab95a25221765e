import subprocess

import pytest

from leopold_driver.gate import Gate

FILES = {
    ".gitignore": ".env\ndata/\nbuild/\nnode_modules/\n.venv/\n__pycache__/\n*.key\n",
    ".leopold/PLAN.md": "- [ ] One\n",
    "template/.claude/settings.json": "{}",
    **dict.fromkeys(["README.md", ".env", ".env.example", "src/app.py", "docs/guide.md"], "text\n"),
    **dict.fromkeys(["data/rows.csv", "config/secret.key", "config/app.toml"], "text\n"),
    **dict.fromkeys(["build/app", "node_modules/lib/index.js", "src/__pycache__/app.pyc"], "text\n"),
}


@pytest.fixture
def git():
    return lambda folder, *words: subprocess.run(
        ["git", "-C", folder, *words], check=True, capture_output=True
    )


@pytest.fixture
def workspace(home, git, monkeypatch):
    """A repository in the scratch HOME, which itself lies in a temp folder."""
    folder = home / "my code" / "project"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (home / "other").mkdir()
    (folder / "elsewhere").symlink_to(home / "other")
    (folder / "history").symlink_to(".git")
    (folder / "settings").symlink_to(".env")
    git(folder, "init")
    git(folder, "add", "README.md", "src/app.py")
    with (folder / ".git/config").open("a") as config:
        config.write("[alias]\nst = status -s\nsave = commit -a\nship = !git st && git push\n")
    monkeypatch.delenv("TMPDIR", raising=False)
    return folder


@pytest.fixture
def gate(workspace):
    return Gate(workspace)
