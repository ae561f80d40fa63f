"""Events in, findings out. Never runs git and never reads the clock."""
