"""Programs that somebody typed or pasted."""
