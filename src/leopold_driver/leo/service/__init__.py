"""Keeping `leo chat` running: in the foreground, under its own supervisor, or under systemd or launchd."""
