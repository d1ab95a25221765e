"""`/leopold-brief` and `/leopold-run`: the skills that call our commands from inside Claude Code."""
