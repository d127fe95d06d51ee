"""Files that outlive a rank: their format, and what tells whether they still answer the same question."""
