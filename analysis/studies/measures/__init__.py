"""Measures of a fleet: the payoff of teams, review against runtime, and unusual activity."""
