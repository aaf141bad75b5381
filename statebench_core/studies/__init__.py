"""Whatever decides what to ask next."""
