"""Landing on a branch: one commit for each item, with the checkout left alone."""
