"""Who the agent is, what it remembers, and the history of both."""
