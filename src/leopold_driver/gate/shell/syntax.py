"""A script as a small tree. Forms that tree-sitter misreads are first respelled as forms that it reads."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from leopold_driver.gate.shell.words import Redirect, Scanner, Word, heredoc_word, tree_of, unreadable

_MOST_RESPELLINGS = 200


@dataclass(frozen=True)
class Command:
    words: tuple[Word, ...]
    redirects: tuple[Redirect, ...]


@dataclass(frozen=True)
class Expansion:
    """Text that is expanded but not run, such as the inside of `[[ ]]`."""

    word: Word


@dataclass(frozen=True)
class Block:
    steps: tuple["Script", ...]


@dataclass(frozen=True)
class Branch:
    """`a && b`, `a || b`, `! a` and `if`. A side that is None passes the test's result on."""

    test: "Script"
    passed: "Script | None"
    failed: "Script | None"
    negated: bool = False


@dataclass(frozen=True)
class Pipeline:
    """Each stage runs in a subshell, so `( a )` and `a &` are pipelines of one."""

    stages: tuple["Script", ...]
    in_background: bool = False


@dataclass(frozen=True)
class Redirected:
    body: "Script"
    redirects: tuple[Redirect, ...]


@dataclass(frozen=True)
class For:
    name: str
    values: tuple[Word, ...]
    body: "Script"


@dataclass(frozen=True)
class Repeat:
    body: "Script"


@dataclass(frozen=True)
class Function:
    name: str
    body: "Script"


Script = Command | Expansion | Block | Branch | Pipeline | Redirected | For | Repeat | Function


class _Misread(Exception):
    def __init__(self, respelled: bytes) -> None:
        self.respelled = respelled


def parse(text: str) -> Script:
    source = text.encode()
    for _ in range(_MOST_RESPELLINGS):
        root = tree_of(source)
        try:
            _respell(source, root)
            if root.has_error:
                raise unreadable()
            return _Builder(source).block(root.children)
        except _Misread as misread:
            source = misread.respelled
    raise unreadable()


_HEREDOC = re.compile(rb"""(?<!<)<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)""")
_REST_OF_LINE = re.compile(rb"""(?:[ \t]#[^\n]*|\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\n])*+""", re.DOTALL)
_BEFORE_COMPOUND = re.compile(
    rb"(?:\b(?:time(?: -p)?|coproc)|(?<!\S)!)[ \t]+(?=[({!]|(?:for|while|until|if|case)\s)"
)
_QUOTED = ("string", "string_content", "raw_string", "ansi_c_string", "comment")


def _respell(source: bytes, root: Node) -> None:
    def token(at: int) -> Node:
        return root.descendant_for_byte_range(at, at + 1) or root

    for found in _HEREDOC.finditer(source):
        node = token(found.start())
        if node.type in ("<<", "<<-", "<") and node.parent and node.parent.type != "binary_expression":
            raise _Misread(_lift_heredoc(source, found))
    for found in _BEFORE_COMPOUND.finditer(source):
        parent = token(found.start()).parent
        if parent and parent.type in ("command_name", "negated_command"):
            raise _Misread(source[: found.start()] + source[found.end() :])
    for found in re.finditer(rb"<>", source) if root.has_error else ():
        if token(found.start()).type not in _QUOTED:
            raise _Misread(source[: found.start()] + b">" + source[found.end() :])


def _lift_heredoc(source: bytes, operator: re.Match[bytes]) -> bytes:
    """Turn a heredoc into one word, so that its body no longer interrupts the line that it is on."""
    rest = _REST_OF_LINE.match(source, operator.end())
    line_end = rest.end() if rest else len(source)
    delimiter = re.sub(rb"""['"\\]""", b"", operator[2])
    start = b"\n" + (b"\t*" if operator[1] else b"") + re.escape(delimiter)
    tail = source[line_end:]
    end = re.search(start + rb"(?=\n|\Z)", tail) or re.search(start + rb"(?=\))", tail)
    body, after = (tail[1 : end.start()], tail[end.end() :]) if end else (tail[1:], b"")
    word = heredoc_word(body, literal=delimiter != operator[2])
    before = re.sub(rb"(?<=\s)\d\Z", b"", source[: operator.start()])
    return before + b" <" + word + source[operator.end() : line_end] + b"\n" + after


_SIMPLE = ("command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments")


class _Builder:
    def __init__(self, source: bytes) -> None:
        self.source = source

    def block(self, nodes: list[Node]) -> Block:
        steps: list[Script] = []
        for node in nodes:
            if node.type == "&" and steps:
                steps[-1] = Pipeline((steps[-1],), in_background=True)
            elif node.is_named and node.type != "comment":
                steps.append(self.script(node, node.end_byte))
        return Block(tuple(steps))

    def script(self, node: Node, end: int) -> Script:
        """`end` is past the redirects, which tree-sitter hangs on a whole list, not on its last command."""
        if node.type in _SIMPLE or (node.type == "test_command" and node.children[0].type == "["):
            return self.command(node.start_byte, end)
        inner = [child for child in node.named_children if child.type != "comment"]
        match node.type:
            case "redirected_statement":
                body = node.child_by_field_name("body")
                return self.script(body, end) if body else self.command(node.start_byte, end)
            case "list":
                left, right = self.script(inner[0], inner[0].end_byte), self.script(inner[-1], end)
                conjunction = any(child.type == "&&" for child in node.children)
                return Branch(left, right, None) if conjunction else Branch(left, None, right)
            case "pipeline":
                return Pipeline((*self.block(inner[:-1]).steps, self.script(inner[-1], end)))
            case "negated_command":
                return Branch(self.script(inner[0], end), None, None, negated=True)
        compound = self.compound(node, inner)
        if end == node.end_byte:
            return compound
        return Redirected(compound, self.command(node.end_byte, end).redirects)

    def compound(self, node: Node, inner: list[Node]) -> Script:
        match node.type:
            case "subshell":
                return Pipeline((self.block(node.children),))
            case "compound_statement" | "do_group" if node.children[0].type != "((":
                return self.block(node.children)
            case "if_statement":
                return self.conditional(node.children)
            case "while_statement":
                return Repeat(Branch(self.block(inner[:-1]), self.block(inner[-1:]), Block(())))
            case "for_statement":
                values = node.children_by_field_name("value")
                words = self.command(values[0].start_byte, values[-1].end_byte) if values else None
                every = words.words if words else Scanner('"$@"').command()[0]
                return For(self.text(inner[0].start_byte, inner[0].end_byte), every, self.block(inner[-1:]))
            case "c_style_for_statement":
                counters = re.findall(r"(\w+)\s*=", self.text(node.start_byte, inner[-1].start_byte))
                counting = Block(tuple(parse(f"{name}=$RANDOM") for name in counters))
                head = self.expansion(node.start_byte, inner[-1].start_byte)
                return Block((head, counting, Repeat(self.block(inner[-1:]))))
            case "case_statement":
                return Block((self.expansion(inner[0].start_byte, inner[0].end_byte), self.block(inner[1:])))
            case "case_item":
                split = next(at for at, child in enumerate(node.children) if child.type == ")")
                patterns = self.expansion(node.start_byte, node.children[split].start_byte)
                return Branch(patterns, self.block(node.children[split:]), None)
            case "function_definition":
                body = node.child_by_field_name("body") or inner[-1]
                name = self.text(inner[0].start_byte, inner[0].end_byte)
                return Function(name, self.script(body, node.end_byte))
            case "test_command" | "compound_statement":
                return self.expansion(node.start_byte, node.end_byte)
        raise unreadable()

    def conditional(self, nodes: list[Node]) -> Script:
        kinds = [node.type for node in nodes]
        if "then" not in kinds:
            return self.block(nodes)
        then = kinds.index("then")
        other = next((at for at, kind in enumerate(kinds) if kind.endswith("_clause")), len(nodes))
        rest = self.conditional(nodes[other].children + nodes[other + 1 :]) if nodes[other:] else Block(())
        return Branch(self.block(nodes[:then]), self.block(nodes[then:other]), rest)

    def command(self, start: int, end: int) -> Command:
        scanner = Scanner(self.text(start, end))
        command = Command(*scanner.command())
        rest = scanner.text[scanner.at :]
        if not rest.strip():
            return command
        if rest[0] not in "#\n":
            raise unreadable()
        # The next line was taken for more arguments.
        at = end - len(rest.encode())
        raise _Misread(self.source[:at] + b";" + self.source[at:])

    def expansion(self, start: int, end: int) -> Expansion:
        return Expansion(Scanner(self.text(start, end)).until(""))

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode()
