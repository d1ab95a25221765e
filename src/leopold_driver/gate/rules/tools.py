# ruff: noqa: SIM905 (as list literals, these tables would take a line for each word)
"""Claude Code's tools, and the tools of MCP servers. A tool that is not named here is allowed."""

#: The input field that holds a shell command, or the path that is written.
SHELL_TOOLS = {"Bash": "command", "Monitor": "command"}
FILE_TOOLS = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}

READING_TOOLS = frozenset({"Read", "Grep", "Glob", "StructuredOutput"})

_IN_PLACE = "A worktree writes to git, which is read-only here. Work in the workspace itself."
_NO_LATER = (
    "Nothing may be left to run after this item. Wait for what you need now, or say so in your report."
)
_NO_PLAN_MODE = "Nobody is here to approve a plan. Think it through, then do the work."
_NO_OTHERS = "It reaches other sessions, which no gate guards. Start a new agent with what it needs to know."
_NO_OUTSIDE = "It reaches beyond this machine. Put what the owner should know in your report."

REFUSED_TOOLS = {
    "EnterWorktree": _IN_PLACE,
    "ExitWorktree": _IN_PLACE,
    "CronCreate": _NO_LATER,
    "CronDelete": _NO_LATER,
    "CronList": _NO_LATER,
    "ScheduleWakeup": _NO_LATER,
    "ListAgents": _NO_OTHERS,
    "SendMessage": _NO_OTHERS,
    "ReportFindings": "Nothing shows its list. Put the findings in your report.",
    "EnterPlanMode": _NO_PLAN_MODE,
    "ExitPlanMode": _NO_PLAN_MODE,
    "Workflow": "It starts many agents, with worktrees of their own. Use the Agent tool for each part.",
    "RemoteTrigger": _NO_OUTSIDE,
    "PushNotification": _NO_OUTSIDE,
    "PowerShell": "The gate reads only Bash. Use the Bash tool.",
}

#: Tools that a worker should not be offered at all. A monitor's events would come after its report.
UNATTENDED_DISALLOWED_TOOLS = (*REFUSED_TOOLS, "Monitor")

# An MCP tool is known only by the words in its name and in the names of its fields.
MCP_COMMAND_FIELDS = frozenset({"command", "commands", "cmd", "commandline", "shellcommand", "script"})
MCP_SHELL_WORDS = frozenset({"shell", "bash", "sh", "terminal", "command", "cmd", "process"})
MCP_FOLDER_FIELDS = frozenset({"cwd", "workdir", "workingdir", "workingdirectory", "directory"})
MCP_PATH_FIELDS = frozenset(
    """
    path paths file files filepath filename relativepath pathinproject notebookpath directory dir
    source src destination dest target oldpath newpath outputpath
    """.split()
)
MCP_SOURCE_FIELDS = frozenset({"source", "src", "oldpath"})
MCP_GIT_WORDS = frozenset({"git", "github", "gitlab", "gitea", "bitbucket", "gh", "gitkraken"})
MCP_GIT_ACTS = frozenset({"commit", "push", "rebase"})
MCP_GIT_OBJECTS = frozenset({"commit", "branch", "pr", "pull", "worktree"})
MCP_PUBLISH_WORDS = frozenset({"publish", "deploy"})
MCP_READ_WORDS = frozenset(
    """
    get list read search find show view status diff log blame grep fetch describe query download compare
    info history
    """.split()
)
MCP_READING_NAMES = frozenset({"git_branch"})
MCP_REMOVE_WORDS = frozenset({"delete", "remove", "rm", "unlink", "trash", "move", "rename"})
MCP_WRITE_WORDS = MCP_REMOVE_WORDS | frozenset(
    "write edit create update replace insert append patch save copy set add merge".split()
)
