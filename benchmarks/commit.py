"""What `leopold commit` takes for an item of 20,000 small files, against `git add -A && git commit`."""

import shutil
import sys

from drive import LEOPOLD, bench

FILES = 20_000
MAKE = f"""\
import os
for n in range({FILES}):
    os.makedirs(f"made/{{n // 100}}", exist_ok=True)
    with open(f"made/{{n // 100}}/{{n}}.txt", "w") as file:
        file.write(f"line {{n}}\\n" * 20)
"""


def measure():
    with bench(1) as here:
        for name, value in {"user.name": "Bench", "user.email": "b@example.invalid", "gc.auto": "0"}.items():
            here.timed("git", "config", name, value)
        (here.workspace / "make.py").write_text(MAKE)
        (here.workspace / ".leopold/PLAN.md").write_text(f"- [ ] @tool {sys.executable} make.py\n")
        here.timed(LEOPOLD, "drive")
        twin = shutil.copytree(here.workspace, here.home / "twin")
        bare = here.timed("sh", "-c", 'cd "$0" && git add -A && git commit -qm Made', twin)
        ours = here.timed(LEOPOLD, "commit")
        here.timed("sh", "-c", f'test "$(git ls-tree -r HEAD made | wc -l)" -eq {FILES}')
    return f"commit of {FILES:,} files: {ours:.1f} s against git's {bare:.1f} s, {ours / bare:.2f}x (aim: 3x)"


if __name__ == "__main__":
    print(measure())
