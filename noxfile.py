"""`scripts/test` runs the default sessions. They all share .venv, which `scripts/setup` keeps current."""

import shutil
import tempfile
from pathlib import Path

import nox

nox.options.default_venv_backend = "none"

ROOT = Path(__file__).parent


def run(session: nox.Session, tool: str, *arguments: str | Path) -> None:
    session.run(ROOT / "scripts" / "setup", "--dev", log=False)
    session.run(ROOT / ".venv" / "bin" / tool, *arguments)


@nox.session
def lint(session: nox.Session) -> None:
    """Lint all code, and check its format."""
    run(session, "ruff", "check", ".")
    run(session, "ruff", "format", "--check", ".")


@nox.session
def types(session: nox.Session) -> None:
    """Check the source's types, strictly."""
    run(session, "mypy")


@nox.session
def layers(session: nox.Session) -> None:
    """Check that imports point one way."""
    run(session, "lint-imports")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests. Arguments after `--` go to pytest."""
    run(session, "pytest", "-n", "4", "--dist", "worksteal", *session.posargs)


@nox.session(default=False)
def live(session: nox.Session) -> None:
    """Drive a copy of briefs/myproject with your real login, at your cost. Arguments go to `drive`."""
    copy = Path(tempfile.mkdtemp(prefix="leopold-live-")) / "myproject"
    shutil.copytree(ROOT / "briefs" / "myproject", copy, ignore=shutil.ignore_patterns("__pycache__"))
    git = ("git", "-C", str(copy), "-c", "user.name=Leopold", "-c", "user.email=live@example.invalid")
    session.run(*git, "init", "--quiet", log=False)
    session.run(*git, "add", ".", log=False)
    session.run(*git, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "-m", "Before the run", log=False)
    session.log(f"The copy is {copy}, and is kept for you to read.")
    run(session, "leopold", "drive", copy, *session.posargs)


@nox.session(default=False)
def soak(session: nox.Session) -> None:
    """Drive 100 items through API faults and 30 kills, and compare with a clean run. Takes `--seed`."""
    run(session, "python", ROOT / "benchmarks" / "soak.py", *session.posargs)


@nox.session(default=False)
def bench(session: nox.Session) -> None:
    """Measure the driver, `commit` and the chat. Arguments name some of the driver's measures."""
    run(session, "python", ROOT / "benchmarks" / "drive.py", *session.posargs)
    if not session.posargs:
        run(session, "python", ROOT / "benchmarks" / "cache.py")
        run(session, "python", ROOT / "benchmarks" / "commit.py")
        run(session, "python", ROOT / "benchmarks" / "chat_latency.py")
        run(session, "python", ROOT / "benchmarks" / "search.py")


@nox.session(default=False)
def install(session: nox.Session) -> None:
    """Install from a wheel and from a git URL, outside the checkout, and run the demo and Leo's set-up."""
    run(session, "python", ROOT / "scripts" / "check_install.py")


@nox.session(default=False)
def lowest(session: nox.Session) -> None:
    """Run the tests on the oldest version that pyproject.toml allows of each dependency."""
    with tempfile.TemporaryDirectory(prefix="leopold-lowest-") as folder:
        python = Path(folder, "bin", "python")
        run(session, "uv", "venv", "--quiet", "--python", ROOT / ".venv" / "bin" / "python", folder)
        oldest = ("--resolution", "lowest-direct", "--editable", f"{ROOT}[dev]")
        run(session, "uv", "pip", "install", "--quiet", "--python", python, *oldest)
        session.run(python, "-m", "pytest", "-n", "4", "--dist", "worksteal", *session.posargs)


@nox.session(default=False)
def chat_soak(session: nox.Session) -> None:
    """Send Leo 1,000 messages over 5 topics through faults and kills. Takes `--seed`."""
    run(session, "python", ROOT / "benchmarks" / "chat_soak.py", *session.posargs)


@nox.session(default=False)
def voice(session: nox.Session) -> None:
    """Transcribe speech with the real Whisper, in an environment of its own. Takes a model or its folder."""
    with tempfile.TemporaryDirectory(prefix="leopold-voice-") as folder:
        python = Path(folder, "bin", "python")
        run(session, "uv", "venv", "--quiet", "--python", ROOT / ".venv" / "bin" / "python", folder)
        run(session, "uv", "pip", "install", "--quiet", "--python", python, "--editable", f"{ROOT}[voice]")
        session.run(python, ROOT / "benchmarks" / "voice.py", *session.posargs)
