"""A query as pure data: `syntax` is what the user wrote, and `expressions` and `plans` are what it means."""
