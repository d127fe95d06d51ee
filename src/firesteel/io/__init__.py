"""Files in and out. The driver plans with the standard library alone; ranks import what a format needs."""
