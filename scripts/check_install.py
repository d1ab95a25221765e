"""Install from a built wheel and from a local git URL, outside the checkout, and use each install."""

import getpass
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UV = (sys.executable, "-m", "uv", "--quiet")


def run(*command, cwd, env):
    print("$", *command, flush=True)
    subprocess.run(command, cwd=cwd, env=env, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def install_and_use(source, folder):
    home = folder / "home"
    home.mkdir(parents=True)
    tools = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(*UV, "tool", "install", "--python", sys.executable, source, cwd=folder, env=os.environ | tools)
    bare = {"HOME": str(home), "PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "TMPDIR": str(folder)}
    bare["USER"] = getpass.getuser()
    run("leopold", "demo", cwd=home, env=bare)
    run("leopold", "brief", "--template", "new/.leopold", cwd=folder, env=bare)
    run("leo", "setup", "--yes", "--no-telegram", "--no-cron", "--check", "Look around", cwd=home, env=bare)
    run("leo", "run", "heartbeat", "--dry-run", cwd=home, env=bare)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="leopold-install-") as name:
        scratch = Path(name)
        run(*UV, "build", "--wheel", "--out-dir", scratch, ROOT, cwd=scratch, env=os.environ)
        (wheel,) = scratch.glob("*.whl")
        install_and_use(wheel, scratch / "from-wheel")
        install_and_use(f"git+{ROOT.as_uri()}", scratch / "from-git")
    print("Both installs work. The one from git is of the last commit.")
