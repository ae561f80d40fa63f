"""Refusals, and the later calls and edits that do what was refused."""
