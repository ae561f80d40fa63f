"""Territories: who holds what, who contests it, and who wrote on whose territory."""
