"""GitHub: the poller of connected repositories, and the review webhook."""
