"""Run `leopold demo` in tmux, and save what the terminal shows of the night as docs/demo.svg."""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

COLUMNS = 112

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        tmux = ("tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket")
        demo = shlex.join([str(Path(sys.executable).with_name("leopold")), "demo"])
        script = f"{demo}; {shlex.join(tmux)} wait-for -S ended; sleep 60"
        subprocess.run([*tmux, "new-session", "-d", "-x", str(COLUMNS), "-y", "200", script], check=True)
        subprocess.run([*tmux, "wait-for", "ended"], check=True, timeout=300)
        screen = subprocess.check_output([*tmux, "capture-pane", "-p", "-e"], text=True)
        subprocess.run([*tmux, "kill-server"], check=True)
    lines = Text.from_ansi(screen).split()
    first = next(n for n, line in enumerate(lines) if "item 1: started" in line.plain)
    last = next(n for n, line in enumerate(lines) if re.match(r"\d+ verified", line.plain))
    console = Console(record=True, width=COLUMNS)
    console.print(Text("\n").join(lines[first : last + 1]))
    picture = console.export_svg(
        title="leopold demo (the model is scripted)", theme=MONOKAI, unique_id="demo"
    )
    # The picture must not fetch fonts from anywhere.
    picture = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", picture, flags=re.DOTALL)
    (Path(__file__).parent.parent / "docs/demo.svg").write_text(picture)
