"""A private copy of the checkout, and all that makes it feel like the checkout."""
