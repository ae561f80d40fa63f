"""Findings to HTML, Markdown and JSON, and their delivery."""
