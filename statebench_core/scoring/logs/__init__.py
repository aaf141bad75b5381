"""Step-by-step replies, read line by line."""
