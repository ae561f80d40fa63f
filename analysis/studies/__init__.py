"""Markets and measures of a fleet. Each is idle until its events occur."""
