"""Claims of success, checked against the runs on record."""
