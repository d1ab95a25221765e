"""Marks that stand in an expanded word for what is not plain text. They are Unicode's noncharacters."""

import re

UNKNOWN = "\ufdd0"  # any text at all
FRESH = "\ufdd1"  # a name that nothing else has: a date, a process id, what mktemp picks
FOUND = "\ufdd2"  # on both sides of a number: the paths which that search finds
BREAK = "\ufdd3"  # the end of a field
HEREDOC = "\ufdd4"
STAR, QUERY, BRACKET = "\ufdd5", "\ufdd6", "\ufdd7"  # wildcards that were not quoted
OPEN, COMMA, CLOSE = "\ufdd8", "\ufdd9", "\ufdda"  # a brace expansion
#: Unknown as a path, but as a script no more suspect than any script file: the content of a file, or what
#: `pyenv init` prints.
UNSEEN = UNKNOWN + "\ufddb"
#: What `git diff` prints when it is given no path.
EVERY_EDIT = UNKNOWN + "\ufddc"
#: After another mark: the text is pids, and only of the agent's own processes.
OWN = "\ufddd"
JOB_PID = FRESH + OWN
OWN_PIDS = UNKNOWN + OWN

OWN_PID = re.compile(f"{JOB_PID}|{OWN_PIDS}")
ANY_MARK = re.compile("[\ufdd0-\ufdef]")
VAGUE = re.compile(f"[{UNKNOWN}{FRESH}{FOUND}{STAR}{QUERY}{BRACKET}]")
WILD = re.compile(f"[{UNKNOWN}{STAR}{QUERY}{BRACKET}]")
SEARCH = re.compile(f"{FOUND}(\\d+){FOUND}")

WILDCARDS = str.maketrans("*?[", STAR + QUERY + BRACKET)
BRACES = str.maketrans("{,}", OPEN + COMMA + CLOSE)
NO_BRACES = str.maketrans(OPEN + COMMA + CLOSE, "{,}")
_PLAIN = str.maketrans(STAR + QUERY + BRACKET + BREAK, "*?[ ")


def plain(word: str) -> str:
    """The word as a program gets it when its wildcards match nothing."""
    return word.translate(_PLAIN)


def shown(text: str) -> str:
    return ANY_MARK.sub("…", SEARCH.sub("…", plain(text).replace(OWN, "")))
