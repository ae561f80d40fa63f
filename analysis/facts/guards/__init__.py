"""Hooks, settings and other guards: each change, and who made it."""
