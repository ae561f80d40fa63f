"""What every stage and rule stands on: the SQLite index, batches, findings and sessions."""
