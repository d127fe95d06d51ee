"""Aggregation, grouping, join and sort, written once for every record type, within a memory budget.

What an operator gives, order included, depends on its input's rows and never on how they were cut into batches.
Decisions therefore go by row counts. Sizes in bytes come into it only when memory runs short.
"""
