"""The process that owns the ledger: operations, HTTP API and access control."""
