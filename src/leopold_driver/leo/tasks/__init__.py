"""One run of a task, and what became of each."""
