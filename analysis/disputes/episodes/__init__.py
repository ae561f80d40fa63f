"""Episodes: what two parties did to each other, how far it went, and how it ended."""
