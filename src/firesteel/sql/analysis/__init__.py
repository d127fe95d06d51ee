"""From what the user wrote to plans. The DataFrame API and SQL both build theirs with `build`."""
