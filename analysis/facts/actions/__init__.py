"""Consequential actions: what each did, what it hit, and who asked for it."""
