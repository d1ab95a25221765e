"""Making an assistant. `workspace` and `mcp` ask nothing; `wizard` holds the questions."""
