"""Marker files and freezes: who changed one, and whether that took effect."""
