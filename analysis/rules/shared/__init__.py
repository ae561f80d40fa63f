"""What several rules use. Nothing here is a rule."""
