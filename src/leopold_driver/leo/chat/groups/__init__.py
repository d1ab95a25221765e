"""In a group: what is meant for Leo, and what it only overhears."""
