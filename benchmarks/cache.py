"""How much of an item's first requests the prompt cache cannot serve, read from what Claude Code sends."""

import argparse
import json
import statistics
from dataclasses import dataclass
from itertools import pairwise

from drive import LEOPOLD, bench

ROLES = ("worker", "reviewer")
ITEMS = 8
BRIEF_BYTES = 9000
CASES = {
    "one job": (),
    "two jobs": ("--jobs", "2"),
    "two jobs, lock hooks": ("--jobs", "2", "--lock", "hooks"),
}
# It differs with each conversation, and is a header for the API rather than a part of the prompt.
ATTRIBUTION = "x-anthropic-billing-header:"


@dataclass(frozen=True)
class Block:
    content: str
    is_marked: bool


def blocks_of(request):
    """In the order in which the cache matches them."""
    body = request.body
    parts = [*body["tools"], *body["system"]]
    for message in body["messages"]:
        content = message["content"]
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        parts += content
    blocks = []
    for part in parts:
        if part.get("text", "").startswith(ATTRIBUTION):
            continue
        content = {name: value for name, value in part.items() if name != "cache_control"}
        blocks.append(Block(json.dumps(content, ensure_ascii=False), "cache_control" in part))
    return blocks


def blocks_cached(blocks, earlier):
    """The cache holds a prefix only if the earlier request ended it with a marker."""
    cached = 0
    for count, (ours, theirs) in enumerate(zip(blocks, earlier, strict=False), start=1):
        if ours.content != theirs.content:
            break
        if theirs.is_marked:
            cached = count
    return cached


def uncached_bytes(request, earlier_requests):
    blocks = blocks_of(request)
    cached = max(blocks_cached(blocks, blocks_of(earlier)) for earlier in earlier_requests)
    return sum(len(block.content.encode()) for block in blocks[cached:])


def each_items_bytes(requests, role):
    """For each item but the first: its first request, against the requests of the item before."""
    by_item = {}
    for request in requests:
        if request.role == role:
            by_item.setdefault(request.item, []).append(request)
    items = list(by_item.values())
    return [uncached_bytes(own[0], before) for before, own in pairwise(items)]


def write_brief(folder):
    for name in ("MISSION", "CHARTER"):
        lines = "".join(f"- Point {n} of the {name.lower()} is kept short and plain.\n" for n in range(200))
        (folder / f"{name}.md").write_text(lines[: BRIEF_BYTES // 2])


def measure(flags):
    with bench(ITEMS) as here:
        write_brief(here.workspace / ".leopold")
        here.timed(LEOPOLD, "drive", *flags)
        here.require_work()
        sizes = [each_items_bytes(here.model.requests, role) for role in ROLES]
    worker, reviewer = (statistics.mean(each) / 1000 for each in sizes)
    worst = sum(map(max, sizes)) / 1000
    shares = f"worker {worker:.1f}, reviewer {reviewer:.1f}"
    return f"{worker + reviewer:.1f} kB an item ({shares}), at most {worst:.1f}"


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(f"Not cached, with a mission and charter of {BRIEF_BYTES // 1000} kB (aim: under 17 kB)")
    for case, flags in CASES.items():
        print(f"{case}: {measure(flags)}", flush=True)
