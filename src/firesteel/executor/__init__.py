"""A rank's side of a stage: its tasks, a batch at a time, and then the exchange."""
