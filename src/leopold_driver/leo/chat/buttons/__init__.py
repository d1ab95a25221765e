"""What is asked with buttons, and the presses that answer."""
