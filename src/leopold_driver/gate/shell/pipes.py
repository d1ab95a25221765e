"""Rewrites a command so that a pipe into `tee`, `tail` or their like does not hide a failure.

`pipefail` would do too much: it fails `tool --help | grep -q usage` and `yes | head -1`.
The script that comes out must run on bash 3.2, which is macOS's.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from tree_sitter import Node

from leopold_driver.gate.denial import Denied
from leopold_driver.gate.shell.words import Scanner, Text, Word, tree_of

_VIEWERS = (
    "tee|tail|head|cat|less|more|bat|sponge|pv|ts|nl|tac|column|fold|fmt|col|expand|cut|tr|sort|uniq|sed"
    "|ansi2txt|ansifilter|xcpretty|xcbeautify"
)
_VIEWER = re.compile(f"g?(?:{_VIEWERS})")
_INTO_VIEWER = re.compile(rf"(?<!\|)\|&?\s*(?:\S*/)?{_VIEWER.pattern}\b")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|-.*|(?:.*/)?(?:command|env|sudo|stdbuf|nice|busybox)", re.DOTALL)
# With these, the program's own exit code is the test.
_DECIDING = re.compile(r"g?sort\b.* (?:-[a-z]*[cC]|--check)|g?sed .*[qQ] ?[1-9]")
_STOPS_READING = re.compile(r"g?head\b|g?sed .*[qQ]\b")
_FOLLOWS = re.compile(rb"\b(?:tail|journalctl|logs)\b[^|;&]* (?:-\w*[fF]\b|--follow)")
_LOOPS_FOREVER = re.compile(
    rb"\bwhile (?:true|:|sleep [\d.]+) ?[;\n](?!.*\b(?:break|exit|return)\b)", re.DOTALL
)
# tree-sitter misreads a compound command after one of these.
_KEYWORD = re.compile(rb"(?<![^\s;&|(])(?:!|time(?: -p)?)(?=\s+(?:[({!]|(?:for|while|until|if|case)\s))")

# When the viewers are done, `drain` reads on, so that the writer reaches its own exit code instead of
# a broken pipe. One that outlasts the limits is cut off, which 199 stands for, and has not failed.
# `enter` and `resume` keep `set -e` for the writer alone, and give it the `$?` that it would have seen.
# `return` is there because bash 3.2's `set -e` overlooks a subshell that fails.
_FUNCTIONS = (
    "_pipe_enter() { _pipe_last=$? _pipe_flags=$-; set +e; }; "
    '_pipe_resume() { case $_pipe_flags in *e*) set -e;; esac; return "$_pipe_last"; }; '
    "_pipe_drain() { head -n 1000000 | head -c 67108864 >/dev/null; "
    '[ "$1" = 0 ] || return "$1"; (( $(head -c 1 | wc -c) + 0 == 0 )) || return 199; }; '
    '_pipe_result() { [ "$2" != 199 ] || return 0; [ "$1" = 0 ] || return "$1"; return "$2"; }; '
    '_pipe_return() { return "$1"; }; '
)
_BEFORE_WRITER = b" { ( _pipe_enter; { _pipe_resume && :; "
_AFTER_WRITER = b"; } "
_BEFORE_VIEWERS = b"{ "
_AFTER_VIEWERS = b"; _pipe_drain $?; }; _pipe_result ${PIPESTATUS[0]} ${PIPESTATUS[1]} ); _pipe_return $?; } "


@dataclass(frozen=True)
class _Pipe:
    """One `|`, by its offsets in bytes."""

    writer_start: int
    at: int
    reader_start: int
    reader_end: int
    # The reader's words, if it only shows or saves what it reads.
    viewer: str | None


def exposing_failures(command: str) -> str:
    """A script in which each pipeline is decided by its last stage that does more than show output."""
    if "|" not in command:
        return command
    source = command.encode()
    root = tree_of(_KEYWORD.sub(lambda found: b" " * len(found[0]), source))
    if root.has_error:
        return _with_pipefail(command)
    try:
        edits = [edit for pipes in _pipelines(source, root) for edit in _edits(source, pipes)]
    except Denied:
        return _with_pipefail(command)
    functions = _FUNCTIONS if edits else ""
    edits += _inner_scripts(source, root)
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return functions + source.decode()


def _with_pipefail(command: str) -> str:
    """For what the parser cannot read: a false failure gets noticed, and a false pass does not."""
    if _INTO_VIEWER.search(command):
        return f"set -o pipefail; {command}"
    return command


def _edits(source: bytes, pipes: list[_Pipe]) -> list[tuple[int, int, bytes]]:
    shown = list(pipes)
    for index, pipe in enumerate(pipes):
        if not pipe.viewer:
            shown = pipes[index + 1 :]
    if not shown:
        return []
    start, end = pipes[0].writer_start, pipes[-1].reader_end
    # The owner looks at the stages' exit codes for themselves.
    if re.match(rb"[\s;&|]*[^;\n|]*PIPESTATUS", source[end:]):
        return []
    writer = source[start : shown[0].at]
    is_endless = _FOLLOWS.search(writer) or _LOOPS_FOREVER.search(writer)
    if is_endless and any(_STOPS_READING.match(pipe.viewer or "") for pipe in shown):
        return []
    places = (start, shown[0].at, shown[0].reader_start, end)
    texts = (_BEFORE_WRITER, _AFTER_WRITER, _BEFORE_VIEWERS, _AFTER_VIEWERS)
    return [(at, at, text) for at, text in zip(places, texts, strict=True)]


def _pipelines(source: bytes, root: Node) -> list[list[_Pipe]]:
    """Put together from single pipes, since tree-sitter nests them wrongly around redirects."""
    by_last_stage: dict[int, list[_Pipe]] = {}
    for node in _descendants(root):
        if node.type in ("|", "|&") and node.parent and node.parent.type == "pipeline":
            pipe = _pipe(source, node)
            by_last_stage[pipe.reader_start] = [*by_last_stage.pop(pipe.writer_start, []), pipe]
    return list(by_last_stage.values())


def _pipe(source: bytes, operator: Node) -> _Pipe:
    reader = operator.next_named_sibling
    while reader and reader.type == "comment":
        reader = reader.next_named_sibling
    start = (reader or operator).start_byte
    # The scanner would take a closing backtick for an opening one.
    around = _ancestor(operator, "command_substitution")
    scanner = Scanner(source[start : around.end_byte - 1 if around else None].decode())
    words, _ = scanner.command()
    end = start + len(scanner.text[: scanner.at].encode())
    return _Pipe(_writer_start(operator), operator.start_byte, start, end, _viewer(words))


def _writer_start(operator: Node) -> int:
    # After `<<END`, the pipe hangs on the redirect and has nothing before it.
    node = operator.prev_named_sibling or _ancestor(operator, "redirected_statement") or operator
    while True:
        body = node.child_by_field_name("body")
        if node.type == "redirected_statement" and body:
            node = body
        elif node.type in ("list", "pipeline", "negated_command"):
            node = node.named_children[-1]
        else:
            return node.start_byte


def _viewer(words: tuple[Word, ...]) -> str | None:
    texts = ["".join(part.text for part in word if isinstance(part, Text)) for word in words]
    while texts and _BEFORE_PROGRAM.fullmatch(texts[0]):
        texts.pop(0)
    if not texts:
        return None
    program = PurePosixPath(texts[0]).name
    line = " ".join([program, *texts[1:]])
    if _VIEWER.fullmatch(program) and not _DECIDING.match(line):
        return line
    return None


def _inner_scripts(source: bytes, root: Node) -> Iterator[tuple[int, int, bytes]]:
    """Edits for the scripts that are written out after `bash -c`."""
    for node in _descendants(root):
        if node.type not in ("raw_string", "string") or not node.parent:
            continue
        before = source[node.parent.start_byte : node.start_byte]
        if not re.fullmatch(rb"(?:\w+=\S* +)*(?:\S*/)?bash +-[a-z]*c +", before):
            continue
        match Scanner(source[node.start_byte : node.end_byte].decode()).until(""):
            case (Text(script),) if exposing_failures(script) != script:
                yield node.start_byte, node.end_byte, shlex.quote(exposing_failures(script)).encode()


def _descendants(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.children)


def _ancestor(node: Node, kind: str) -> Node | None:
    parent = node.parent
    while parent and parent.type != kind:
        parent = parent.parent
    return parent
