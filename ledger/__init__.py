"""The sealed, append-only event log: DuckDB, the Merkle tree and checkpoints."""
