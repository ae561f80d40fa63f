"""The scenario builder, and the scripted fleet that it plays."""
