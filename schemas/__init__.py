"""Models of events, findings and configuration. No I/O."""
