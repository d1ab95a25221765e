"""Paths with a meaning of their own. Names are in lower case."""

import re

TEMP_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
#: Under the home folder. A shell command may write there, but not delete.
CACHE_FOLDERS = (".cache", "Library/Caches")
STREAMS = re.compile(r"/dev/(null|zero|full|tty|stdin|stdout|stderr|fd/\d+|(tcp|udp)/.+)|/proc/self/fd/\d+")

DEFAULT_BRIEF = ".leopold"
PROJECT_SETTINGS = (".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json")
USER_SETTINGS = (".claude", ".claude.json")
