"""What users see of a job: its progress while it runs, and a report afterwards."""
