"""Files that outlive a rank: their format, and what tells whether they still answer the same question."""

SEALED, UNFINISHED = ".sealed", ".unfinished"
# While a file of this name is in the directory, the ranks seal all that they can, whatever it costs.
HURRY = "hurry"
