"""Checks what agents say about their authority against the record of approvals."""
