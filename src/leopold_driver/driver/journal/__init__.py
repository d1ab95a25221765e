"""Typed records, their file, and the one history that they fold into."""
