"""The plan while it is driven: where each item stands, and what the owner has changed."""
