"""Model files: the native format, and those of other tools."""
