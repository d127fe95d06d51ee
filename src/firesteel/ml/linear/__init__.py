"""Linear models: a loss on the ranks, and an optimizer or a solver on the driver."""
