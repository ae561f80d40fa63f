"""Runs the stages and the rules over the ledger, and turns hits into alerts."""
