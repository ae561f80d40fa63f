"""Redaction, the spool and the hook. Standard library only, so that the hook starts fast."""
