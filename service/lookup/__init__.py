"""Looking up one commit: finding which is meant, and gathering what is on record about it."""
