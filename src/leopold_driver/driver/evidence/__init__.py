"""Running checks, and what their results earn."""
