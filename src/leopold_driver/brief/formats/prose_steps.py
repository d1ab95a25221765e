"""Where the steps are in a plan that has no schema, among its numbered causes, risks and files."""

import re
from collections.abc import Callable
from dataclasses import replace

from .headed_tasks import Part
from .sections import Document, Section, plain
from .task_words import GROUP_WORDS, NOT_WORK, STEP_WORDS, TASK_WORDS, labelled

STEP = labelled(f"{STEP_WORDS}|{TASK_WORDS}|{GROUP_WORDS}|change|fix|commit|pr")
_GROUP = labelled(GROUP_WORDS)
_NUMBERED = re.compile(
    r"\W*(\d{1,3}(?:\.\d+)*[a-z]?|[A-Z]\d*(?=[.)]\s))(?:[.):、]|\ufe0f?\u20e3|\s[-–—]|(?<=\.\d)\s)"
)
CONTEXT = re.compile(
    r"context|kontext|background|problem|overview|summary|goal|контекст|背景|コンテキスト|概要|배경|컨텍스트"
)
WORK = re.compile(
    r"(?:[\w-]+ ){0,2}(?:changes?|implementation|steps|tasks|modifications)"
    r"(?: (?:plan|required|needed|by file|to make|details))?$|step[- ]by[- ]step"
    r"|implementaci|implementaç|implémentation|implementierung|umsetzung|änderungen|cambios|pasos|étapes"
    r"|alterações|реализация|изменения|шаги|実装|変更内容|实现|实施|實作|修改内容|改动|구현|변경 ?사항"
)
_APPROACH = re.compile(
    r"(?:[\w-]+ ){0,2}(?:approach|plan|solution|fix(?:es)?|design)$"
    r"|(?:implementation|execution) (?:order|seq)|enfoque|ansatz|approche|подход|план|方針|方案"
)
_FILES = re.compile(r"(?:\w+ )?files(?: to)?(?: (?:modif|chang|creat|edit|updat).*)?$")
VERIFICATION = re.compile(
    r"(?:[\w-]+ )?(?:verifi|vérifi|validat)|how to (?:verify|test)|test(?:ing| plan)\b|überprüfung|проверка"
    r"|検証|確認|验证|驗證|검증"
)
_ASIDE = re.compile(
    r"(?:\w+ )?(?:causes?|problems?|issues|findings|alternatives?|options|decisions|assumptions"
    r"|considerations|edge cases|trade-?offs)\b"
    r"|current|why\b|what .*not\b|(?:no|not|breaking|rejected|deferred|next)\b"
)
_ASIDE_ENDING = re.compile(r"\w*|.* (?:steps|state|behaviou?r|considered|analysis|changes?|needed|plan|work)")


def find_steps(document: Document) -> list[Part]:
    """The steps, from the surest place that has any."""
    work, approach, files = (named(document, names) for names in (WORK, _APPROACH, _FILES))
    work = [section for section in work if not _is_aside(section) and not _is_area(section, work)]
    whole = Section("", 0, -1, len(document.lines), ())
    ways: list[tuple[Callable[[Document, Section], list[Part]], list[Section]]] = [
        (_numbered_headings, work),
        (_step_headings, [whole]),
        (_numbered_paragraphs, work),
        (_numbered_headings, approach),
        (plain_headings, work),
        (_numbered_paragraphs, approach),
        (_numbered_headings, files),
        (_top_headings, [whole]),
        (_as_one, work or approach),
    ]
    for find, sections in ways:
        found = {p.section.start: p for section in sections for p in find(document, section)}
        if found:
            return [found[start] for start in sorted(found)]
    return []


def named(document: Document, names: re.Pattern[str]) -> list[Section]:
    """Neither the plan's title nor a step is such a section, and nor is what lies within a step."""
    return [
        section
        for section in document.sections
        if names.match(re.split(r"\s*[(:—–]|\s-\s", section.name)[0])
        and not document.is_title(section)
        and not any(map(STEP.match, (section.title, *section.parents[1:])))
        and not (section.rank > 2 and any(map(_NUMBERED.match, (section.title, *section.parents[1:]))))
    ]


def _is_aside(section: Section) -> bool:
    """Among the changes, "Notes" is an aside, but "Notes page" is work."""
    name = re.split(r"\s*[(:&]|\sand\s", section.name)[0]
    for names in (NOT_WORK, _ASIDE, CONTEXT, VERIFICATION):
        match = names.match(name)
        if match and (section.rank <= 2 or _ASIDE_ENDING.fullmatch(name[match.end() :])):
            return True
    return False


def _is_area(section: Section, work: list[Section]) -> bool:
    """Such as "Server changes" under "Changes", whose siblings are work too."""
    is_nested = any(other.start < section.start < other.end for other in work)
    return is_nested and not section.name.endswith(("steps", "tasks"))


def _number(title: str) -> str | None:
    match = STEP.match(title) or _NUMBERED.match(title)
    return match[1] if match else None


def _inner(document: Document, outer: Section) -> list[Section]:
    """The headings within, but for those under one such as "Risks"."""
    inner = [s for s in document.sections if outer.start < s.start < outer.end and not document.is_title(s)]
    asides = [s for s in inner if _is_aside(s) and not (s.rank > 2 and _number(s.title))]
    return [s for s in inner if not any(aside.holds(s.start) for aside in asides)]


def _numbered_headings(document: Document, outer: Section) -> list[Part]:
    inner = _inner(document, outer)
    numbered = {section: number for section in inner if (number := _number(section.title))}
    parts: list[Part] = []
    for section in inner:
        if parts and parts[-1].section.holds(section.start):
            continue
        has_steps = any(section.start < other.start < section.end for other in numbered)
        if section in numbered and not (has_steps and _GROUP.match(section.title)):
            parts.append(Part(numbered[section], section))
        elif parts and not has_steps and _runs_on(parts[-1].section, section):
            parts[-1] = Part(parts[-1].number, replace(parts[-1].section, end=section.end))
    return parts


def _runs_on(step: Section, heading: Section) -> bool:
    """A heading such as "Tests" among the steps is work too, and goes with the step above it."""
    return step.end == heading.start and step.rank == heading.rank > 2 and not _FILES.match(heading.name)


def _step_headings(document: Document, outer: Section) -> list[Part]:
    return [part for part in _numbered_headings(document, outer) if STEP.match(part.section.title)]


def _top_headings(document: Document, outer: Section) -> list[Part]:
    parts = [part for part in _numbered_headings(document, outer) if part.section.rank <= 2]
    return [part for part in parts if not _FILES.match(part.section.name)]


def plain_headings(document: Document, outer: Section) -> list[Part]:
    inner = [section for section in _inner(document, outer) if not _FILES.match(section.name)]
    rank = min((section.rank for section in inner), default=0)
    return [Part(section.title, section) for section in inner if section.rank == rank]


def _numbered_paragraphs(document: Document, outer: Section) -> list[Part]:
    """Bold lines such as "**Step 1**", or else the outermost numbered items."""
    inner = plain_headings(document, outer)
    end = next((s.start for s in document.sections if outer.start < s.start < outer.end), outer.end)
    own = _listed(document, replace(outer, end=end))
    if own:
        return own
    lists = [_listed(document, part.section) for part in inner]
    parts = [part for listed in lists for part in listed]
    # One list that runs on through the headings is the steps. Otherwise each heading is a step.
    if all(lists) and len({part.number for part in parts}) == len(parts):
        return parts
    return []


def _listed(document: Document, outer: Section) -> list[Part]:
    bold, items = [], []
    label = ""
    for block in document.blocks_in(outer):
        if block.kind != "paragraph" or block.quoted:
            continue
        title = plain(block.text.split("\n")[0])
        number = re.match(r"\s*(\d+)[.)]\s", document.lines[block.start])
        if not block.bullets and block.text.startswith("**") and _number(title):
            bold.append((_number(title) or "", title, block.start))
        elif not block.bullets:
            label = title.casefold()
        elif block.opens_bullet and len(block.bullets) == 1 and number and not _is_aside_label(label):
            items.append((number[1], plain(block.text), block.start))
    steps = bold or items
    ends = [*(start for _, _, start in steps[1:]), outer.end]
    parents = (*outer.parents, outer.title)
    return [
        Part(number, Section(title, 7, start, end, parents))
        for (number, title, start), end in zip(steps, ends, strict=False)
    ]


def _is_aside_label(label: str) -> bool:
    is_label = len(label.split()) <= 3
    return is_label and any(names.match(label.rstrip(":")) for names in (NOT_WORK, _ASIDE, _FILES))


def _as_one(document: Document, section: Section) -> list[Part]:
    if not document.blocks_in(section):
        return []
    return [Part(section.title, section)]
