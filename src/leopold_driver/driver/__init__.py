"""The loop that works through a plan."""
