"""The evening: debating a brief with its owner, and rehearsing it."""
