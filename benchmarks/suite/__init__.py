"""The sections of `everything.py`. Each yields the rows of a table."""
