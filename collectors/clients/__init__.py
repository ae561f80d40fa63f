"""Agent clients: a folder for each, and what their readers of hooks, telemetry and transcripts share."""
