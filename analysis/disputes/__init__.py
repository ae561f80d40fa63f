"""Conflicts between parties: over territory, over lost work, and quarrels that go on."""
