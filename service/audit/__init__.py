"""The audit of landings: who wrote, tested, reviewed and merged each."""
