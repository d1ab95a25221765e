"""What the gate needs of the session that it guards."""

# The gate resolves relative paths against the workspace, so each command must start there.
SHELL_ENVIRONMENT = {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}
