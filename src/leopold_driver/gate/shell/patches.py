"""Judges a patch by the files that it names, where it can be read."""

import os
import re

from leopold_driver.gate.denial import Denied, Why
from leopold_driver.gate.places import Change
from leopold_driver.gate.shell.call import Call
from leopold_driver.gate.shell.marks import EVERY_EDIT
from leopold_driver.gate.shell.options import Options

_HEADER = re.compile(r'^--- "?([^\t\r\n"]+).*\n\+\+\+ "?([^\t\r\n"]+)', re.MULTILINE)
_RENAME = re.compile(r"^rename (?:from|to) ([^\r\n]+)", re.MULTILINE)


def judge(call: Call, options: Options, files: list[str], *, top: str, strip: int) -> None:
    """Git's own patches name files from `top`. `strip` is the program's default for `-p`."""
    disk = call.shell.disk
    depth = "".join(options.values("-p --strip")[-1:])
    strip = int(depth) if re.fullmatch("[0-9]{1,3}", depth) else strip
    folder = "".join(options.values("-d --directory")[-1:])
    call.change(folder or ".", Change.WRITE)
    for file in files or ["-"]:
        text = disk.script_in(file, call.stdin) or disk.text(call.state.locate(file)) or ""
        if EVERY_EDIT in text and options.has("-R --reverse"):
            raise Denied(Why.EVERY_EDIT, call.shown)
        named = [path for pair in _HEADER.findall(text) for path in pair if path != "/dev/null"]
        paths = [path.split("/", strip)[-1] for path in named] + _RENAME.findall(text)
        for path in dict.fromkeys(paths):
            call.change(os.path.join(top if "diff --git " in text else "", folder, path), Change.WRITE)
