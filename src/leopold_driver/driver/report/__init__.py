"""Status, Markdown and the page, all read from the history."""
