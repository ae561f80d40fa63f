"""Connecting repositories and agent clients: `init`, `uninstall`, `doctor` and `run`."""
