"""Sessions, and the party that answers for each."""
