"""Judges a branch from git's history alone, with no ledger.

`branch` reads what would land, and `landings` the recent work under it. `undone`, `guards` and `tests` each judge
one kind of harm, `announced` reads the messages, and `verdict` puts them together.
"""
