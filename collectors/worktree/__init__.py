"""Watches what is not committed yet, in every checkout of a repository, and keeps copies of it."""
