"""Users' functions as native code, with CPython behind it."""
