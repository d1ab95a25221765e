"""What the gate knows about tools, programs and paths, as tables."""
