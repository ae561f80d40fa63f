"""What the record shows, kept in tables that only their own module touches."""
