"""Gathers reports from the operations, runs them on their schedules, and sends them."""
