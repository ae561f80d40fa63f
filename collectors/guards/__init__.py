"""Watches the state of guards: git hooks, git's identity, agents' settings and configured files."""
