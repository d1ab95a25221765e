"""A commit's message, for readers who have seen neither the plan nor the decision log. Pure."""

import re
import textwrap
from collections.abc import Iterator

from leopold_driver.brief import Decision
from leopold_driver.driver.journal.progress import Landing
from leopold_driver.driver.states import State
from leopold_driver.text import one_line, printable

_WIDTH = 72
_SHORTEST_CUT = 20
_LONGEST_REMARK = 500
_INDENTS = ("    ", "\t")

_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_TOOL = re.compile(r"[*_]*@ ?tool\b[:*_]*\s*", re.IGNORECASE)
_LABEL = re.compile(r"^(?:#+ |---+ ?|[-*] |\[[ x]\] |\d+[.)] |(?:item|task|step) #?[\d.]+ ?[:.)—–-] )+", re.I)
_MARKER = re.compile(
    r" ?\(\s*(?:after\s*:?|(?:plan )?items?)\s*#?\d[\d\s,#&and–-]*\)"
    r"|^[ \t*-]*@(?:check|scenario)\b.*|(?<!\S)@(?:check|scenario|tool|human)\b:? ?",
    re.IGNORECASE | re.MULTILINE,
)
_OTHER_ITEM = re.compile(r"\b(?:plan item \d+|item \d+ of the plan|(?<=from )item \d+(?! of))\b", re.I)
_EMPHASIS = re.compile(r"(?<![\w*/])(\*{1,3}|~~|_(?!_))(?=[^\s*/.])(.+?)(?<=[^\s*/])\1(?![\w*])")
_LINK = re.compile(r"(?<!\w)!?\[([^\[\]]+)\]\([^()\s]+\)")

_NUMBER = r"(?<![\w/.])D\d+(?!\w|[./][a-z])"
_NUMBERS = rf"(?i:decisions?\s+)?{_NUMBER}(?:(?:,\s*|\s+and\s+|\s*&\s*)(?:{_NUMBER})|/D\d+)*"
_CITING = r"\b(?i:(?:as\s+)?per|see|following|according\s+to|as\s+(?:decided|settled|agreed)\s+(?:in|by))\s+"
_CITATION = re.compile(rf" ?[(\[](?:{_CITING})?{_NUMBERS}[)\]]|(?:[,;]\s| )?{_CITING}{_NUMBERS}(?!['’]),?")
_MENTION = re.compile(rf"(?:\b(?i:decision)\s+)?({_NUMBER})")

_ON_THE_CHARTER = re.compile(r"^The charter (?:is silent|does not|says nothing)[^.,;]*\.\s*")
_OPTIONS = re.compile(r"(?<=[?.]) \(.* / .*\)$")

_CLAIM = re.compile(
    r"^[^\w\n]*(?:(?:signed.off|co.?\w+ed|reviewed|acked|approved|checked|validated).by|co.?authors?"
    r"|sign-?off|(?:not.|un)?(?:verified|tested)(?:[- ]\w+)?|passed|still-failing)"
    r"[* \t]*:.*(?:\n[ \t]+\S.*)*\n?",
    re.IGNORECASE | re.MULTILINE,
)
_TRAILER = re.compile(r"(?i:fixes|closes|resolves|refs?|see-also|bug|issue|changelog|breaking-change): \S.*")
_BULLET = re.compile(r" {0,3}(?:[-*•]|\d+[.)]) +")
# Git takes such a line for the start of a patch, and reads no trailer below it.
_DIVIDER = re.compile(r"^(?=---|diff -|Index: |. -+ >8)", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[\w)\"']{2})(?<!\bvs)(?<!\betc)[.?!] (?=[A-Z])|。")
# Where a subject may end, the best places first.
_BREAKS = (
    re.compile(
        r"; | [—–|] | and \w+ (?:it|them|the|an?) | && | \(|, and "
        r"|,? (?:so|because|which|but|instead of|rather than|such as) "
    ),
    re.compile(
        r": |, (?=\w+ing )|,? (?:then|that|when|if|unless|while|where|with|without|using|before|after) |，"
    ),
    re.compile(r" (?:for|from|to|into|in|on|by|at|as|via) "),
)
_DANGLING = re.compile(r"(?:[ ,;:]+(?:a|an|the|and|or|of|to|is|are|be|it|so|that|for|in|on|with))*[ ,;:]*$")


def subject_of(landing: Landing) -> str:
    return message_of(landing).partition("\n")[0]


def message_of(landing: Landing) -> str:
    headline, body = _as_written(landing)
    if not headline:
        headline, body = _derived(landing)
    subject = _shortened(headline, _WIDTH)
    body, own_trailers = _split_trailers(body)
    paragraphs = [
        subject,
        _wrapped(headline) if subject != headline else "",
        _wrapped(body),
        *(_stated(decision, landing) for decision in landing.decisions),
        "\n".join([*own_trailers, *_evidence(landing)]),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def revert_message(landing: Landing, subject: str) -> str:
    """In git's own form, which changelog tools know. `subject` is that of the landing's commit."""
    quoted = _shortened(one_line(subject), _WIDTH - len('Revert ""'))
    return f'Revert "{quoted}"\n\nThis reverts commit {landing.commit}.\n'


def _as_written(landing: Landing) -> tuple[str, str]:
    unfenced = re.sub(r"(?s)\A```\w*\n(.*)```\Z", r"\1", landing.commit_message.strip())
    first, _, body = _for_outsiders(unfenced, landing).strip().partition("\n")
    return _LABEL.sub("", one_line(first)), body


def _derived(landing: Landing) -> tuple[str, str]:
    summary = _for_outsiders(landing.summary, landing)
    text = one_line(landing.text)
    if tool := _TOOL.match(text):
        return f"Run {text[tool.end() :].strip('` ')}".strip(), summary
    for words in (_for_outsiders(text, landing), summary):
        headline = one_line(_LABEL.sub("", one_line(words)).replace("`", ""))
        if headline:
            return _without_full_stop(headline), "" if words is summary else summary
    return "Update files", ""


def _without_full_stop(headline: str) -> str:
    if len(headline) > _WIDTH + 1:
        return headline
    return re.sub(r"(?<=[^.\s])[.:]$", "", headline)


def _for_outsiders(text: str, landing: Landing) -> str:
    """Without what only the plan's reader would understand, and without claims that are not the worker's."""
    text = re.sub(r"`(D\d+)`", r"\1", printable(text))
    # Code stays as it is. No printable text has a control character, so those can hold its place.
    code = _CODE.findall(text)
    prose = _CODE.sub(lambda span: f"\0{code.index(span[0])}\1", text)
    prose = _without_decision_numbers(_without_markup(prose), landing)
    return _CLAIM.sub("", re.sub("\0([0-9]+)\1", lambda place: code[int(place[1])], prose))


def _without_markup(prose: str) -> str:
    prose = _OTHER_ITEM.sub("another change", _MARKER.sub("", prose))
    return _EMPHASIS.sub(r"\2", _LINK.sub(r"\1", prose))


def _without_decision_numbers(prose: str, landing: Landing) -> str:
    # The owner wrote the item, so a D3 that it does not cite is a name, such as the library's.
    names = re.findall(_NUMBER, _CITATION.sub("", landing.text))
    choices = {f"D{decision.number}": one_line(decision.decision) for decision in landing.decisions}

    def in_words(mention: re.Match[str]) -> str:
        if mention[0] in names:
            return mention[0]
        choice = choices.get(mention[1], "")
        if choice and len(choice) < _WIDTH // 2 and not re.search(_NUMBER, choice):
            return f'the choice of "{choice}"'
        return "an earlier decision"

    opening = rf"(^|[.!?] ){_CITING}{_NUMBERS}[,:] (\w)"
    prose = re.sub(opening, lambda match: match[1] + match[2].upper(), prose, flags=re.MULTILINE)
    prose = re.sub(rf"(?m)(^|(?<=[.!?]) ){_CITING}{_NUMBERS}\.", "", prose)
    return _MENTION.sub(in_words, _CITATION.sub("", prose))


def _shortened(headline: str, width: int) -> str:
    if len(headline) <= width:
        return headline
    sentence = _SENTENCE_END.split(headline)[0].removesuffix(".")
    if 0 < len(sentence) <= width:
        return sentence
    for breaks in _BREAKS:
        ends = [found.start() for found in breaks.finditer(headline[: width * 2]) if found.start() <= width]
        for end in reversed(ends):
            if _stands_alone(headline[:end]):
                return headline[:end]
    words = _DANGLING.sub("", headline[:width].rpartition(" ")[0])
    return (words or headline[: width - 1]) + "…"


def _stands_alone(phrase: str) -> bool:
    is_closed = phrase.count("(") == phrase.count(")") and not (
        phrase.count('"') % 2 or phrase.count("`") % 2
    )
    is_only_a_condition = re.fullmatch(r"(?i)(when|if|after|before|while|once|unless) [^,]*", phrase)
    is_whole = _DANGLING.sub("", phrase) == phrase
    return len(phrase) >= _SHORTEST_CUT and is_closed and is_whole and not is_only_a_condition


def _split_trailers(body: str) -> tuple[str, list[str]]:
    """Git reads only the last paragraph, so the worker's `Fixes: #12` must join the evidence there."""
    rest, _, last = body.strip("\n").rpartition("\n\n")
    lines = last.rstrip().split("\n")
    if all(map(_TRAILER.fullmatch, lines)):
        return rest, lines
    return body, []


def _wrapped(text: str) -> str:
    """Lists keep their shape, and code is indented and never wrapped."""
    pieces = re.split(r"(?ms)^ *```\w*\n(.*?)^ *``` *$", text)
    pieces[1::2] = (textwrap.indent(code, "    ") for code in pieces[1::2])
    blocks: list[str] = []
    for line in map(str.rstrip, "".join(pieces).split("\n")):
        follows_prose = blocks and blocks[-1] and not blocks[-1].startswith(_INDENTS)
        if follows_prose and line and not line.startswith(_INDENTS) and not _BULLET.match(line):
            blocks[-1] += f"\n{line}"
        else:
            blocks.append(line)
    filled = "\n".join(map(_filled, blocks))
    return _DIVIDER.sub(" ", re.sub(r"\n{3,}", "\n\n", filled).strip("\n"))


def _filled(block: str) -> str:
    if block.startswith(_INDENTS) or all(len(line) <= _WIDTH for line in block.split("\n")):
        return block
    bullet = _BULLET.match(block)
    indent = " " * bullet.end() if bullet else ""
    return textwrap.fill(
        one_line(block), _WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _stated(decision: Decision, landing: Landing) -> str:
    def sentence(text: str) -> str:
        words = textwrap.shorten(_for_outsiders(text, landing), _LONGEST_REMARK, placeholder="…")
        return re.sub(r"(?<=[^.?!…])$", ".", words)

    if decision.is_revision:
        return _wrapped(f"Revision: {sentence(decision.decision)}")
    why = _ON_THE_CHARTER.sub("", decision.why)
    fork = _OPTIONS.sub("", decision.fork)
    answer = f"Decided: {sentence(decision.decision)} {sentence(why)}".rstrip()
    return f"{_wrapped(sentence(fork))}\n{_wrapped(answer)}".lstrip("\n")


def _evidence(landing: Landing) -> Iterator[str]:
    passed = [command for command in dict.fromkeys(landing.verified_by) if command not in landing.blind]
    if landing.round:
        yield f"Not-verified: round {landing.round} towards a goal that this change does not yet meet"
        yield from (_trailer("Still-failing", command) for command in landing.red)
        yield from (_trailer("Passed", command) for command in landing.passed)
    elif landing.state is State.VERIFIED and passed:
        yield from (_trailer("Verified-by", command) for command in passed)
    elif landing.state is State.PENDING:
        yield "Not-verified: a check that failed before this change still fails"
        yield from (_trailer("Still-failing", command) for command in landing.red)
        yield from (_trailer("Passed", command) for command in passed if command not in landing.red)
    elif landing.blind:
        yield "Not-verified: the checks that passed could not see this change"
    else:
        yield "Not-verified: no check was run on this change"


def _trailer(key: str, command: str) -> str:
    """A trailer goes on over indented lines, and a blank one would end them all."""
    lines = [line.rstrip() for line in printable(command).strip().split("\n")]
    return f"{key}: " + "\n  ".join(filter(None, lines))
