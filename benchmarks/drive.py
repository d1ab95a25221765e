"""What the driver itself costs, on the real Claude Code binary and the scripted model."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil

from leopold_driver.session.binary import find_binary
from leopold_driver.testing import Call, Say, ScriptedModel

LEOPOLD = Path(sys.executable).with_name("leopold")
BARE_LOOP = 'for n in $(seq "$1"); do "$0" -p "part-$n" --allowedTools Bash </dev/null || exit; done'


@dataclass
class Drive:
    seconds: float
    item_seconds: float
    peak_megabytes: float
    longest_prompt: int
    start_seconds: float


class Bench:
    """A scratch repository with a plan of one-edit items, each with a check of its own."""

    def __init__(self, root, items, latency):
        self.items, self.latency, self.began = items, latency, []
        self.workspace, self.home = root / "workspace", root / "home"
        self.home.mkdir()
        (self.workspace / ".leopold").mkdir(parents=True)
        plan = "".join(f"- [ ] part-{n}\n      @check test -f part-{n}\n" for n in range(1, items + 1))
        (self.workspace / ".leopold/PLAN.md").write_text(plan)

    def script(self, request):
        if request.role == "reviewer":
            steps = [Call("StructuredOutput", {"approved": True, "findings": []})]
        elif request.role == "worker":
            self.began.append(time.perf_counter())
            report = {"status": "done", "summary": "Made it.", "notes": f"{request.item} is a plain file."}
            steps = [
                Call("Bash", {"command": f"echo made > {request.item}"}),
                Call("StructuredOutput", report),
            ]
        else:
            self.began.append(time.perf_counter())
            steps = [Call("Bash", {"command": f"echo made > part-{len(self.began)}"}), Say("Made it.")]
        for step in steps:
            time.sleep(self.latency)
            yield step

    def start(self, *command):
        return psutil.Popen(command, cwd=self.workspace, env=self.environment, stdout=subprocess.DEVNULL)

    def timed(self, *command):
        began = time.perf_counter()
        if self.start(*command).wait():
            sys.exit(f"{command} failed")
        return time.perf_counter() - began

    def drive(self, *flags):
        began, peak, longest = time.perf_counter(), 0, 0
        driver = self.start(LEOPOLD, "drive", *flags)
        while driver.poll() is None:
            peak = max(peak, driver.memory_info().rss)
            # Requests are let go, so that the model does not slow down as the run goes on.
            while self.model.requests:
                request = self.model.requests.pop()
                longest = max(longest, len(request.prompt) * (request.role == "worker"))
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        if driver.returncode:
            sys.exit(f"the drive exited with {driver.returncode}")
        self.require_work()
        pace = statistics.mean(later - earlier for earlier, later in pairwise(self.began))
        return Drive(seconds, pace, peak / 1e6, longest, self.began[0] - began)

    def require_work(self):
        if len(list(self.workspace.glob("part-*"))) != self.items:
            sys.exit("not every item was done")


@contextmanager
def bench(items, *, latency=0.0, files=0):
    with tempfile.TemporaryDirectory(prefix="leopold-bench-") as folder:
        here = Bench(Path(folder), items, latency)
        for n in range(files):
            path = here.workspace / f"src/{n // 100}/{n}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"line {n}\n" * 20)
        with ScriptedModel(here.script) as here.model:
            here.environment = here.model.environment(here.home)
            git = (
                "git",
                "-c",
                "user.name=Bench",
                "-c",
                "user.email=bench@example.invalid",
                "-c",
                "gc.auto=0",
            )
            for command in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "First"]):
                here.timed(*git, *command)
            yield here


def overhead():
    """In turn, since a shared machine's speed drifts from one minute to the next."""
    pairs = []
    for _ in range(5):
        with bench(30) as here:
            bare = here.timed("sh", "-c", BARE_LOOP, find_binary(), "30")
            here.require_work()
        with bench(30) as here:
            pairs.append((here.drive().seconds, bare))
    ratios = sorted(driven / bare for driven, bare in pairs)
    driven, bare = map(statistics.median, zip(*pairs, strict=True))
    return (
        f"30 items: {driven:.1f} s against the bare loop's {bare:.1f} s; {statistics.median(ratios):.2f}x,"
        f" from {ratios[0]:.2f} to {ratios[-1]:.2f} (aim: 1.0x)"
    )


def jobs():
    """Four jobs are timed three times, since the machine's drift is a larger share of a short run."""

    def seconds(count, lock):
        with bench(12, latency=2.0) as here:
            return here.drive("--jobs", str(count), "--lock", lock).seconds

    results = []
    for lock in ("auto", "hooks"):
        one = seconds(1, lock)
        quickest, four, slowest = sorted(seconds(4, lock) for _ in range(3))
        results.append(
            f"lock {lock}: {one:.1f} s, and {four:.1f} s with 4 jobs; {one / four:.2f}x,"
            f" from {one / slowest:.2f} to {one / quickest:.2f}"
        )
    return f"12 slow items: {'; '.join(results)} (aim: 3.6x)"


def length():
    with bench(30) as here:
        short = here.drive()
    with bench(300) as here:
        long = here.drive()
    return (
        f"300 items against 30: {long.item_seconds:.3f} s an item against {short.item_seconds:.3f} s,"
        f" {long.item_seconds / short.item_seconds:.2f}x; {long.peak_megabytes:.0f} MB against"
        f" {short.peak_megabytes:.0f} MB, {long.peak_megabytes / short.peak_megabytes:.2f}x (aim: 1.2x);"
        f" longest prompt {long.longest_prompt} characters against {short.longest_prompt}"
    )


def size():
    with bench(10) as here:
        small = here.drive()
    with bench(10, files=50_000) as here:
        large = here.drive()
    return (
        f"50,000 files: {large.item_seconds - small.item_seconds:.2f} s more for an item (aim: 1 s);"
        f" {large.start_seconds - small.start_seconds:.1f} s more for the first copy (aim: 10 s)"
    )


def disk():
    with bench(1, files=50_000) as here:
        state, sizes = here.home / ".local/state/leopold", here.home / "sizes"
        # Under `lock: hooks` the check runs at the copy's own path. One `du` counts a hard link once.
        measure = f"du -sk {here.workspace} {state}/briefs/*/copies {state}/briefs/*/snapshots-* > {sizes}"
        (here.workspace / "measure").write_text(measure)
        (here.workspace / ".leopold/PLAN.md").write_text("- [ ] @tool sh measure\n")
        here.timed(LEOPOLD, "drive", "--lock", "hooks")
        checkout, copy, store = (int(line.split()[0]) / 1000 for line in sizes.read_text().splitlines())
    return f"50,000 files: a copy {copy:.0f} MB, snapshots {store:.0f} MB, the checkout {checkout:.0f} MB"


def commands():
    with bench(30) as here:
        here.drive()
        medians = {
            line: statistics.median(here.timed(LEOPOLD, *line.split()) for _ in range(9))
            for line in ("--help", "status", "stop", "drive --dry-run")
        }
    return "; ".join(f"{line}: {seconds:.2f} s" for line, seconds in medians.items()) + " (aim: 0.5 s)"


MEASURES = {measure.__name__: measure for measure in (overhead, jobs, length, size, disk, commands)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"some of {', '.join(MEASURES)}; by default all")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    for name in parser.parse_args().measures or MEASURES:
        print(MEASURES[name](), flush=True)
