"""`leo memory forget`: taking a text out of all that Leo keeps, and finding where it is left."""
