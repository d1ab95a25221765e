"""Argument parsing and rendering. Modules here import the rest late, so that `--help` is quick."""
