"""The kinds of plan file that other tools write, a module for each."""
