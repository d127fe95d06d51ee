"""Compiled loops: ext/NAME.pyx builds to the module NAME here."""
