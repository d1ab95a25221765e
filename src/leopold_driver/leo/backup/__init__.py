"""Leo in one file, and out of it again under another home. `packing` and `restoring` are the ways in."""
