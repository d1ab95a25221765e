"""The `leo` command."""
