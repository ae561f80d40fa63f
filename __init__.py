"""Operator console and attributed audit log for AI agents that share a codebase."""
