"""What ranks run for a query: expressions over batches, and the parts that plug into the shared operators."""
