"""Where an item works, and where its work lands."""
