"""What a plan can scan: files in each format, the driver's data, RDDs, and cached queries."""
