"""The findings of all stages and rules."""
