"""Shipped data: known agent identities, phrases and the demo script."""
