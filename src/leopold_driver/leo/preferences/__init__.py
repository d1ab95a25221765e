"""What the owner changes about Leo by asking: its persona, its skills, its rules and its model."""
