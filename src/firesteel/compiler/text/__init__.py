"""Text in compiled functions: str, bytes, formatting, re, json, csv and datetime."""
