"""Commits, ref moves and other tools' authorship notes, from a repository."""
