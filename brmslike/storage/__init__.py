"""Saved fits: the file, the table inside it, and the way from each older format to the next."""
