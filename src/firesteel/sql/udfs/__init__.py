"""Running users' functions within queries: on rows, on batches, on groups, and as tables."""
