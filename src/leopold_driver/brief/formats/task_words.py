"""What a plan's titles and labelled lines say of a task, in words rather than in boxes."""

import re
from collections.abc import Iterator, Sequence

from .sections import Document, Section, plain

NUMBER = r"(?:[A-Z]{1,2}-?)?\d+(?:[.-]\d+)*[a-z]?|(?<=\s)(?-i:[A-Z])(?:\.\d+)?"
TASK_WORDS = (
    "task|iteration|tarea|tarefa|tâche|aufgabe|attività|compito|taak|zadanie|úkol|görev|tugas|uppgift"
    "|задача|задание|завдання|итерация|任务|任務|タスク|작업|태스크|nhiệm vụ"
)
STEP_WORDS = "step|paso|passo|étape|etapa|schritt|stap|krok|шаг|步骤|步驟|ステップ|手順|단계|bước"
GROUP_WORDS = "phase|part|stage|chunk|milestone|wave|fase|фаза|этап|阶段|階段|フェーズ"

# Headings over what is said about the work, rather than over work.
NOT_WORK = re.compile(
    r"(?:(?:final|manual|overall|plan|key|known|open|post|pre)[ -])?"
    r"(?:self[ -]?review|(?:success|acceptance|exit|completion) criteria|definition of done|context|overview"
    r"|post[ -]?(?:completion|implementation|merge)|verif|validation|checklist|review"
    r"|notes?\b|summary|risks?\b"
    r"|questions|out of scope|non[ -]?goals|future|follow[ -]?up|execution|hand[ -]?off|rollback|appendix"
    r"|launch|(?:success )?metrics|prerequisites|references|testing (?:strategy|checklist)|background)"
)

_DONE = r"(?:done|completed?|finished|implemented|shipped|merged|pass(?:ed|es)|closed|完了|已?完成|완료)"
_CANCELLED = r"(?:cancell?ed|deferred|dropped|removed|skipped|postponed|obsolete|won'?t (?:do|fix))"
_OPTIONAL = (
    r"(?:optional|optionnel(?:le)?|opcional|opzionale|facultatif|опционально|可选|可選|任意|선택"
    r"|stretch(?: goal)?|nice[ -]to[ -]have)"
)
_STATUS = re.compile(r"\W*(?:status|state|estado|statut|статус|状态|状態|상태)\s*[:：](.*)", re.IGNORECASE)
_DEPENDS = re.compile(
    r"(?:^[^\w`]*|[|(·]\s*)(?:(?:depends (?:up)?on|blocked by|depende de|dépend de|зависит от)\b\s*[:：]?"
    r"|(?:dependenc(?:y|ies)|depends|prerequisites?|requires|abhängig von|依赖|依賴|依存)\s*[:：])(.*)",
    re.IGNORECASE,
)
_OTHER_MATTER = re.compile(
    r"\.\s|\||\b(?:none|nothing|n/a|not|blocks|unblocks|parallel|independent|before)\b", re.IGNORECASE
)
_STORY = r"US(?:-[A-Z]+)?[- ]?\d+(?:\.\d+)*[a-z]?"
_REFERENCE = re.compile(
    rf"(?<![\w./])({_STORY}|[A-Z]?\d+(?:\.\d+)*[a-z]?|(?-i:[A-Z]))(?![\w/])"
    r"(\s*(?:[-–—~]|\.\.|to|through)\s*(?=(?:task |step |US)?[- A-Z]?\d))?",
    re.IGNORECASE,
)
_NAMES_TASKS = re.compile(
    rf"(?:(?:{TASK_WORDS}|{STEP_WORDS})s?\s*#?|^\W*|(?=\bUS[- \d]))"
    rf"((?:(?:{_STORY}|{NUMBER})(?![\w/])(?:[\s,&+#~–—-]|\.\.|\b(?:and|to|through)\b|(?:task|step)s?)*)+)",
    re.IGNORECASE,
)


def labelled(words: str) -> re.Pattern[str]:
    """Matches a title such as "Task 2a: …", with the number as its first group."""
    return re.compile(
        rf"(?:[\W_]|\[\w+\]|\d+\.\s)*(?:{words})\s*#?\s*({NUMBER})(?![a-z\d'’]|\.\d)", re.IGNORECASE
    )


def is_optional(title: str) -> bool:
    return _is_tagged(title, _OPTIONAL) or bool(re.search(r"\(optional\b", title, re.IGNORECASE))


def is_manual(title: str) -> bool:
    return _is_tagged(title, "(?:manual|human)")


def is_done(document: Document, section: Section) -> bool:
    if re.search(r"^[✅✔✓☑]|[✅✔✓☑]\W*$|^\[[xX]\]|✅\s*(?:DONE|COMPLETE)", section.title):
        return True
    return _is_tagged(section.title, _DONE, leading=False) or _has_status(document, section, _DONE + "|✅$")


def is_cancelled(document: Document, section: Section) -> bool:
    if is_done(document, section):
        return False
    if re.match(r"(?:[^:]*:\s*)?~~.*~~\s*(?:[(\[—–-].*)?$", section.title):
        return True
    return _is_tagged(section.title, _CANCELLED, leading=False) or _has_status(document, section, _CANCELLED)


def dependencies(document: Document, section: Section, numbers: Sequence[str]) -> Iterator[str]:
    """The numbers on the task's "Depends on" lines, as their own headings spell them."""
    known = {_key(number): number for number in numbers}
    for statement in _dependency_statements(document, section):
        wanted = _OTHER_MATTER.split(re.sub(r"\((?!\s*(?:Task|US))[^)]*\)|`(?!US)[^`]*`", "", statement))[0]
        range_start = None
        for found in _REFERENCE.finditer(" ".join(_NAMES_TASKS.findall(wanted))):
            number = known.get(_key(found[1]), found[1])
            if range_start in numbers and number in numbers:
                yield from numbers[numbers.index(range_start) : numbers.index(number)]
            yield number
            range_start = None
            if found[2]:
                range_start = number


def _key(number: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)|[- ]", "", number.casefold())


def _is_tagged(title: str, words: str, *, leading: bool = True) -> bool:
    """Whether the word is set apart, as in "(optional)", and no part of a phrase like "optional flag"."""
    tags = [rf"[(\[（][^\w)\]]*{words}\s*(?:[)\]）,:;—–]|- |\d)", rf"\s[-–—]\W*{words}\W*$"]
    if leading:
        tags += [rf"(?:^|[:.—–]\s*){words}\s*(?:[:—–]|- )", rf",\s*{words}[)\]]"]
    return re.search("|".join(tags), title, re.IGNORECASE) is not None


def _lines(document: Document, section: Section) -> Iterator[str]:
    for block in document.blocks_in(section):
        if block.kind == "paragraph" and not re.match(r"\[[ xX]\]", block.text):
            yield from map(plain, block.text.split("\n"))


def _has_status(document: Document, section: Section, words: str) -> bool:
    """Only a status that says this and no more counts: "Done, except for the tests" does not."""
    fields = (field for line in _lines(document, section) for field in re.split(r"[|·]", line))
    status = next(filter(None, map(_STATUS.match, fields)), None)
    if status is None or "[ ]" in status[0]:
        return False
    alone = rf"(?:\W|\[x\])*(?:{words})\W*(?:(?:on |in )?[\d#v(—–].*)?"
    hedged = re.search(r"partial|except|pending|but\b|not\b", status[1], re.IGNORECASE)
    return not hedged and re.fullmatch(alone, status[1].strip(), re.IGNORECASE) is not None


def _dependency_statements(document: Document, section: Section) -> Iterator[str]:
    for line in (section.title, *_lines(document, section)):
        found = _DEPENDS.search(line)
        if found:
            yield found[1]
    depth = None
    for block in document.blocks_in(section):
        if depth is not None and (len(block.bullets) > depth or depth < 0):
            yield plain(block.text)
            depth = max(depth, 0)
            continue
        depth = None
        label = _DEPENDS.match(plain(block.text.split("\n")[-1]).rstrip(":") + ":")
        if label and not label[1] and block.kind in ("heading", "paragraph"):
            # A list follows the label. Under a heading, a sentence may.
            depth = len(block.bullets) - (block.kind == "heading")
