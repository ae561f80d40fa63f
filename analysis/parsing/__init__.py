"""Pure functions from text to meaning. Nothing here reads the index."""
