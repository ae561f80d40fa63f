"""Claude Code, Codex and Gemini CLI: their hook payloads, telemetry and transcripts, as events."""
