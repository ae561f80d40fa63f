"""Alerts on the ways around a guard, and the catalogue and tuning of all alert rules."""
