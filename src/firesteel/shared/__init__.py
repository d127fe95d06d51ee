"""What users' functions share with the driver: accumulators, broadcast values, files and the task's identity."""
