"""What was refused to an agent, and what it then reached all the same."""
