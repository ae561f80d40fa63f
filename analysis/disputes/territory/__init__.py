"""Territories: who holds which paths, who contests them, and who wrote in another's."""
