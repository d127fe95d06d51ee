"""Dicts, sets, Rows, namedtuples and the collections module."""
